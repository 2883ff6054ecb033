package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.CreateTopicResponse;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.TopologyApi;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreatePartitionsResponseData;
import org.apache.kafka.common.message.CreatePartitionsResponseData.CreatePartitionsTopicResult;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicConfigs;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicResult;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData.DeleteTopicState;
import org.apache.kafka.common.message.DeleteTopicsResponseData;
import org.apache.kafka.common.message.DeleteTopicsResponseData.DeletableTopicResult;
import org.apache.kafka.common.protocol.Errors;

/** CreateTopics, DeleteTopics and CreatePartitions. */
record TopicRequests(Broker broker) {
  private static final int BY_DEFAULT = -1;

  /** A topic's configs take about 1 KB, and no limit on topics holds back a mere validation. */
  private static final int MAX_VALIDATED_WITH_CONFIGS = 128;

  CompletableFuture<CreateTopicsResponseData> create(Call<CreateTopicsRequestData> call) {
    var response = new CreateTopicsResponseData();
    var parts = new Parts(Scope.TOPIC);
    Parts.byKey(call.request().topics(), CreatableTopic::name)
        .forEach(
            (name, asked) -> {
              var answer = new CreatableTopicResult().setName(name).setErrorMessage(null);
              response.topics().add(answer);
              boolean withConfigs =
                  !call.request().validateOnly()
                      || response.topics().size() <= MAX_VALIDATED_WITH_CONFIGS;
              parts.add(
                  () -> create(call, Parts.only(asked), answer, withConfigs),
                  (code, message) -> answer.setErrorCode(code).setErrorMessage(message));
            });
    return parts.thenRespond(response);
  }

  private CompletableFuture<Void> create(
      Call<CreateTopicsRequestData> call,
      CreatableTopic asked,
      CreatableTopicResult answer,
      boolean withConfigs) {
    CreateTopicRequest request = translate(asked);
    return broker
        .topicSettings()
        .previewCreate(call.session(), request)
        .thenCompose(
            preview ->
                call.request().validateOnly()
                    ? completedFuture(preview)
                    : broker
                        .topics()
                        .create(call.session(), request, call.relay(request))
                        .thenApply(CreateTopicResponse::getTopic))
        .thenAccept(
            topic -> {
              answer
                  .setTopicId(
                      topic.getId().isEmpty() ? Uuid.ZERO_UUID : TopicIds.toKafka(topic.getId()))
                  .setNumPartitions(topic.getPartitions())
                  .setReplicationFactor((short) topic.getReplicas());
              if (!withConfigs) {
                // Clients still take the topic as valid.
                answer.setTopicConfigErrorCode(Errors.POLICY_VIOLATION.code());
                return;
              }
              FixedSettings.withAll(topic)
                  .forEach(
                      (name, value) ->
                          answer
                              .configs()
                              .add(
                                  new CreatableTopicConfigs()
                                      .setName(name)
                                      .setValue(value)
                                      .setConfigSource(
                                          DescribeConfigsRequests.sourceOf(
                                              request.containsSettings(name)))));
            });
  }

  private CreateTopicRequest translate(CreatableTopic asked) {
    KafkaErrors.check(
        Errors.INVALID_TOPIC_EXCEPTION, () -> TopologyApi.checkTopicName(asked.name()));
    if (!asked.assignments().isEmpty()) {
      throw placedByLockstep();
    }
    var request = CreateTopicRequest.newBuilder().setName(asked.name());
    if (asked.replicationFactor() != BY_DEFAULT) {
      request.setReplicas(
          within(
              "replicas",
              asked.replicationFactor(),
              Limits.MAX_REPLICAS,
              Errors.INVALID_REPLICATION_FACTOR));
    }
    if (asked.numPartitions() != BY_DEFAULT) {
      request.setPartitions(
          within(
              "partitions",
              asked.numPartitions(),
              Limits.MAX_PARTITIONS_PER_TOPIC,
              Errors.INVALID_PARTITIONS));
    }
    var settings = new HashMap<String, String>();
    asked
        .configs()
        .forEach(
            config ->
                settings.put(
                    config.name(),
                    AlterConfigsRequests.required(
                        config.name(), config.value(), Errors.INVALID_CONFIG)));
    int replicas =
        request.hasReplicas()
            ? request.getReplicas()
            : broker.topicSettings().defaults().getReplicas();
    return request.putAllSettings(FixedSettings.without(settings, replicas)).build();
  }

  private static int within(String what, int count, int limit, Errors otherwise) {
    if (count < 1 || count > limit) {
      throw otherwise.exception(
          "The number of %s is %s, but must be from 1 to %s.".formatted(what, count, limit));
    }
    return count;
  }

  private static RuntimeException placedByLockstep() {
    return Errors.INVALID_REPLICA_ASSIGNMENT.exception(
        "Lockstep places new partitions itself. Give their number, and reassign them afterwards.");
  }

  CompletableFuture<DeleteTopicsResponseData> delete(Call<DeleteTopicsRequestData> call) {
    var response = new DeleteTopicsResponseData();
    var parts = new Parts(Scope.TOPIC);
    var topics = new ArrayList<>(call.request().topics());
    call.request().topicNames().forEach(name -> topics.add(new DeleteTopicState().setName(name)));
    Parts.byKey(topics, topic -> topic)
        .forEach(
            (topic, asked) -> {
              boolean byId = !topic.topicId().equals(Uuid.ZERO_UUID);
              // An id must not reveal the name of a topic that the caller may not know of.
              Optional<String> name =
                  byId
                      ? broker.topology().nameOf(TopicIds.fromKafka(topic.topicId()))
                      : Optional.empty();
              var answer =
                  new DeletableTopicResult()
                      .setTopicId(topic.topicId())
                      .setName(
                          name.filter(
                                  known ->
                                      call.session()
                                          .caller()
                                          .mayDescribe(RESOURCE_KIND_TOPIC, known))
                              .orElse(topic.name()));
              response.responses().add(answer);
              parts.add(
                  () -> delete(call, Parts.only(asked), name).thenAccept(answer::setTopicId),
                  (code, message) ->
                      answer
                          .setErrorCode(
                              byId && code == Errors.UNKNOWN_TOPIC_OR_PARTITION.code()
                                  ? Errors.UNKNOWN_TOPIC_ID.code()
                                  : code)
                          .setErrorMessage(
                              name.isPresent() && answer.name() == null ? null : message));
            });
    return parts.thenRespond(response);
  }

  /** Returns the id of the topic that is gone. */
  private CompletableFuture<Uuid> delete(
      Call<?> call, DeleteTopicState asked, Optional<String> nameOfId) {
    boolean byId = !asked.topicId().equals(Uuid.ZERO_UUID);
    if (byId == (asked.name() != null)) {
      throw Errors.INVALID_REQUEST.exception("Give either a topic's name or its id.");
    }
    String name = byId ? nameOfId.orElseThrow(Errors.UNKNOWN_TOPIC_ID::exception) : asked.name();
    return broker
        .topicSettings()
        .of(call.session(), name)
        .thenCompose(
            found -> {
              String id = byId ? TopicIds.fromKafka(asked.topicId()) : found.topic().getId();
              var request = DeleteTopicRequest.newBuilder().setName(name).setTopicId(id).build();
              return broker
                  .topics()
                  .delete(call.session(), request, call.relay(request))
                  .thenApply(deleted -> TopicIds.toKafka(id));
            });
  }

  CompletableFuture<CreatePartitionsResponseData> addPartitions(
      Call<CreatePartitionsRequestData> call) {
    var response = new CreatePartitionsResponseData();
    var parts = new Parts(Scope.TOPIC);
    Parts.byKey(call.request().topics(), CreatePartitionsTopic::name)
        .forEach(
            (name, asked) -> {
              var answer = new CreatePartitionsTopicResult().setName(name);
              response.results().add(answer);
              parts.add(
                  () -> addPartitions(call, Parts.only(asked)),
                  (code, message) -> answer.setErrorCode(code).setErrorMessage(message));
            });
    return parts.thenRespond(response);
  }

  private CompletableFuture<Void> addPartitions(
      Call<CreatePartitionsRequestData> call, CreatePartitionsTopic asked) {
    var request =
        AddPartitionsRequest.newBuilder()
            .setName(asked.name())
            .setPartitions(
                within(
                    "partitions",
                    asked.count(),
                    Limits.MAX_PARTITIONS_PER_TOPIC,
                    Errors.INVALID_PARTITIONS))
            .build();
    return broker
        .topicSettings()
        .previewAddPartitions(call.session(), request)
        .thenCompose(
            topic -> {
              if (asked.count() <= topic.getPartitions()) {
                throw Errors.INVALID_PARTITIONS.exception(
                    "Topic %s has %s partitions already. Ask for more than that."
                        .formatted(UserText.quote(asked.name()), topic.getPartitions()));
              } else if (asked.assignments() != null && !asked.assignments().isEmpty()) {
                throw placedByLockstep();
              }
              return call.request().validateOnly()
                  ? completedFuture(null)
                  : broker
                      .topics()
                      .addPartitions(call.session(), request, call.relay(request))
                      .thenAccept(grown -> {});
            });
  }
}
