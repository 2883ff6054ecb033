package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Splitter;
import com.google.common.collect.Sets;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.TopicSettingsApi;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.server.security.Permission;
import dev.lockstep.wire.UserText;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterConfigsResponseData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.DescribeConfigsResponse.ConfigType;
import org.jspecify.annotations.Nullable;

/** IncrementalAlterConfigs, and AlterConfigs, which resets whatever it does not name. */
record AlterConfigsRequests(Broker broker) {
  private static final Splitter LIST = Splitter.on(',').trimResults().omitEmptyStrings();

  /**
   * @param reset may name anything: MirrorMaker resets every default that its source has
   */
  private record Change(Map<String, String> set, Set<String> reset) {}

  CompletableFuture<IncrementalAlterConfigsResponseData> alter(
      Call<IncrementalAlterConfigsRequestData> call) {
    var response = new IncrementalAlterConfigsResponseData();
    var parts = new Parts(Scope.TOPIC);
    for (var same :
        Parts.byKey(
                call.request().resources(),
                resource -> List.of(resource.resourceType(), resource.resourceName()))
            .values()) {
      var resource = same.get(0);
      var answer =
          new IncrementalAlterConfigsResponseData.AlterConfigsResourceResponse()
              .setResourceType(resource.resourceType())
              .setResourceName(resource.resourceName())
              .setErrorMessage(null);
      response.responses().add(answer);
      parts.add(
          () -> {
            var configs = Parts.only(same).configs();
            // Kafka's tool for reassignments ends by removing throttles, which no node here has.
            if (resource.resourceType() == ConfigResource.Type.BROKER.id()
                && configs.stream()
                    .allMatch(config -> OpType.forId(config.configOperation()) == OpType.DELETE)) {
              KafkaErrors.check(
                  Errors.CLUSTER_AUTHORIZATION_FAILED,
                  () ->
                      broker
                          .accessControl()
                          .authorizer()
                          .authorize(call.session(), Permission.onCluster(RIGHT_ADMIN)));
              return completedFuture(null);
            }
            return change(
                call,
                resource.resourceType(),
                resource.resourceName(),
                call.request().validateOnly(),
                now -> changeOf(configs, now.topic()));
          },
          (code, message) -> answer.setErrorCode(code).setErrorMessage(message));
    }
    return parts.thenRespond(response);
  }

  private static Change changeOf(
      Iterable<IncrementalAlterConfigsRequestData.AlterableConfig> configs, Topic topic) {
    var change = new Change(new HashMap<>(), new HashSet<>());
    Parts.byKey(configs, config -> config.name())
        .forEach(
            (name, same) -> {
              var config = Parts.only(same);
              OpType operation = OpType.forId(config.configOperation());
              if (operation == null) {
                throw Errors.INVALID_REQUEST.exception(
                    "There is no operation " + config.configOperation() + " on a config.");
              } else if (operation == OpType.DELETE) {
                change.reset().add(name);
              } else {
                String value = required(name, config.value(), Errors.INVALID_REQUEST);
                change
                    .set()
                    .put(
                        name,
                        operation == OpType.SET ? value : listAfter(operation, name, value, topic));
              }
            });
    return change;
  }

  private static String listAfter(OpType operation, String name, String items, Topic topic) {
    if (FixedSettings.typeOf(name) != ConfigType.LIST) {
      throw Errors.INVALID_CONFIG.exception(
          UserText.quote(name) + " is not a list, so it can only be set or deleted.");
    }
    var list = new TreeSet<>(LIST.splitToList(topic.getSettingsOrDefault(name, "")));
    LIST.split(items).forEach(operation == OpType.APPEND ? list::add : list::remove);
    return String.join(",", list);
  }

  CompletableFuture<AlterConfigsResponseData> replace(Call<AlterConfigsRequestData> call) {
    var response = new AlterConfigsResponseData();
    var parts = new Parts(Scope.TOPIC);
    for (var same :
        Parts.byKey(
                call.request().resources(),
                resource -> List.of(resource.resourceType(), resource.resourceName()))
            .values()) {
      var resource = same.get(0);
      var answer =
          new AlterConfigsResponseData.AlterConfigsResourceResponse()
              .setResourceType(resource.resourceType())
              .setResourceName(resource.resourceName())
              .setErrorMessage(null);
      response.responses().add(answer);
      parts.add(
          () -> {
            Map<String, String> set = valuesOf(Parts.only(same).configs());
            return change(
                call,
                resource.resourceType(),
                resource.resourceName(),
                call.request().validateOnly(),
                now -> new Change(set, Sets.difference(now.chosen(), set.keySet())));
          },
          (code, message) -> answer.setErrorCode(code).setErrorMessage(message));
    }
    return parts.thenRespond(response);
  }

  private static Map<String, String> valuesOf(
      Iterable<AlterConfigsRequestData.AlterableConfig> configs) {
    var values = new HashMap<String, String>();
    Parts.byKey(configs, config -> config.name())
        .forEach(
            (name, same) ->
                values.put(name, required(name, Parts.only(same).value(), Errors.INVALID_REQUEST)));
    return values;
  }

  static String required(String name, @Nullable String value, Errors otherwise) {
    if (value == null) {
      throw otherwise.exception(UserText.quote(name) + " has no value.");
    }
    return value;
  }

  private CompletableFuture<Void> change(
      Call<?> call,
      byte type,
      String name,
      boolean validateOnly,
      Function<TopicSettingsApi.Settings, Change> plan) {
    if (type != ConfigResource.Type.TOPIC.id()) {
      throw Errors.INVALID_REQUEST.exception(
          "Only a topic's configs can be changed. A node takes its settings when it starts.");
    }
    return broker
        .topicSettings()
        .toAlter(call.session(), name)
        .thenCompose(
            now -> {
              Change change = plan.apply(now);
              var request =
                  AlterTopicRequest.newBuilder()
                      .setName(name)
                      .putAllSet(FixedSettings.without(change.set(), now.topic().getReplicas()))
                      .addAllReset(Sets.intersection(change.reset(), now.chosen()))
                      .build();
              return broker
                  .topicSettings()
                  .previewAlter(call.session(), request)
                  .thenCompose(
                      after ->
                          validateOnly || changesNothing(request, now, after)
                              ? completedFuture(null)
                              : broker
                                  .topics()
                                  .alter(call.session(), request, call.relay(request))
                                  .thenAccept(altered -> {}));
            });
  }

  /** MirrorMaker sends the same again and again, and each revision costs a round of compaction. */
  private static boolean changesNothing(
      AlterTopicRequest request, TopicSettingsApi.Settings now, Topic after) {
    return request.getResetCount() == 0
        && after.equals(now.topic())
        && now.chosen().containsAll(request.getSetMap().keySet());
  }
}
