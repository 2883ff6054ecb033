package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Lists;
import dev.lockstep.api.v1.PartitionRoute;
import dev.lockstep.api.v1.TopicRoute;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.Permission;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.message.ElectLeadersRequestData;
import org.apache.kafka.common.message.ElectLeadersResponseData;
import org.apache.kafka.common.message.ElectLeadersResponseData.ReplicaElectionResult;
import org.apache.kafka.common.protocol.Errors;

/** ElectLeaders: returns partitions to their preferred leaders without waiting for the balancer. */
record ElectLeadersRequests(Broker broker) {
  /** Each pauses its partition's writes. */
  private static final int TRANSFERS_AT_ONCE = 16;

  CompletableFuture<ElectLeadersResponseData> elect(Call<ElectLeadersRequestData> call) {
    if (call.request().electionType() != ElectionType.PREFERRED.value) {
      return completedFuture(refuseUnclean(call));
    }
    var asked = call.request().topicPartitions();
    if (asked == null) {
      // Else the topics that the caller cannot see would be left out, and the answer a success.
      broker
          .accessControl()
          .authorizer()
          .authorize(call.session(), Permission.onCluster(RIGHT_ADMIN));
    }
    List<String> names =
        asked == null
            ? broker.topology().topicNames(call.session())
            : asked.stream().map(topic -> topic.topic()).distinct().toList();
    return Futures.all(
            Lists.partition(names, Limits.MAX_TOPICS_PER_ROUTE_REQUEST).stream()
                .map(some -> broker.routes().of(call.session(), some))
                .toList())
        .thenCompose(
            routes ->
                elect(
                    call, routes.stream().flatMap(some -> some.getTopicsList().stream()).toList()));
  }

  private CompletableFuture<ElectLeadersResponseData> elect(
      Call<ElectLeadersRequestData> call, List<TopicRoute> routes) {
    var asked = call.request().topicPartitions();
    var response = new ElectLeadersResponseData();
    var elections = new ArrayList<Consumer<Parts>>();
    for (TopicRoute route : routes) {
      var results = new ReplicaElectionResult().setTopic(route.getTopic());
      response.replicaElectionResults().add(results);
      List<Integer> numbers =
          asked == null
              ? IntStream.range(0, route.getPartitionsCount())
                  .filter(number -> !isLedByPreferred(route.getPartitions(number)))
                  .boxed()
                  .toList()
              : asked.findAll(route.getTopic()).stream()
                  .flatMap(same -> same.partitions().stream())
                  .distinct()
                  .toList();
      for (int number : numbers) {
        var answer =
            new ElectLeadersResponseData.PartitionResult()
                .setPartitionId(number)
                .setErrorMessage(null);
        results.partitionResult().add(answer);
        elections.add(
            parts ->
                parts.add(
                    () -> transfer(call, route, number),
                    (code, message) -> answer.setErrorCode(code).setErrorMessage(message)));
      }
    }
    CompletableFuture<ElectLeadersResponseData> done = completedFuture(response);
    for (List<Consumer<Parts>> some : Lists.partition(elections, TRANSFERS_AT_ONCE)) {
      done =
          done.thenComposeAsync(
              earlier -> {
                var parts = new Parts(Scope.PARTITION);
                some.forEach(election -> election.accept(parts));
                return parts.thenRespond(response);
              },
              call.session().quota().threads());
    }
    return done;
  }

  private static boolean isLedByPreferred(PartitionRoute partition) {
    return partition.getLeader().equals(partition.getReplicas(0));
  }

  private CompletableFuture<Void> transfer(Call<?> call, TopicRoute route, int number) {
    if (route.hasError()) {
      throw new ApiException(route.getError());
    } else if (number < 0 || number >= route.getPartitionsCount()) {
      throw Errors.UNKNOWN_TOPIC_OR_PARTITION.exception();
    } else if (isLedByPreferred(route.getPartitions(number))) {
      throw Errors.ELECTION_NOT_NEEDED.exception();
    }
    var request =
        TransferLeaderRequest.newBuilder()
            .setTopic(route.getTopic())
            .setPartition(number)
            .setTo(route.getPartitions(number).getReplicas(0))
            .build();
    return broker
        .partitions()
        .transferLeader(call.session(), request, call.relay(request))
        .handle(
            (moved, failure) -> {
              if (failure != null) {
                Errors error = KafkaErrors.of(failure, Scope.PARTITION);
                throw (error == Errors.TOPIC_AUTHORIZATION_FAILED
                        ? error
                        : Errors.PREFERRED_LEADER_NOT_AVAILABLE)
                    .exception(KafkaErrors.messageOf(failure));
              }
              return null;
            });
  }

  /** For each partition, since only there the answer has room for the reason. */
  private static ElectLeadersResponseData refuseUnclean(Call<ElectLeadersRequestData> call) {
    var response = new ElectLeadersResponseData();
    if (call.request().topicPartitions() == null) {
      return response.setErrorCode(Errors.POLICY_VIOLATION.code());
    }
    for (var topic : call.request().topicPartitions()) {
      response
          .replicaElectionResults()
          .add(
              new ReplicaElectionResult()
                  .setTopic(topic.topic())
                  .setPartitionResult(
                      topic.partitions().stream()
                          .map(
                              number ->
                                  new ElectLeadersResponseData.PartitionResult()
                                      .setPartitionId(number)
                                      .setErrorCode(Errors.POLICY_VIOLATION.code())
                                      .setErrorMessage(
                                          "Lockstep has no unclean elections. See `lockstep cluster recover`."))
                          .toList()));
    }
    return response;
  }
}
