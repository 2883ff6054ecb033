package dev.lockstep.server.listener.kafka.api;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Sets;
import dev.lockstep.api.v1.CancelMoveRequest;
import dev.lockstep.api.v1.CancelMoveResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.PlacementApi;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.broker.Topology;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.wire.ApiException;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignablePartition;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignableTopic;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData.ReassignablePartitionResponse;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData.ReassignableTopicResponse;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.ListPartitionReassignmentsResponseData;
import org.apache.kafka.common.message.ListPartitionReassignmentsResponseData.OngoingPartitionReassignment;
import org.apache.kafka.common.message.ListPartitionReassignmentsResponseData.OngoingTopicReassignment;
import org.apache.kafka.common.protocol.Errors;

/** AlterPartitionReassignments and ListPartitionReassignments. */
record ReassignmentRequests(Broker broker) {
  CompletableFuture<AlterPartitionReassignmentsResponseData> alter(
      Call<AlterPartitionReassignmentsRequestData> call) {
    var response =
        new AlterPartitionReassignmentsResponseData()
            .setErrorMessage(null)
            .setAllowReplicationFactorChange(call.request().allowReplicationFactorChange());
    Topology topology = broker.topology().nodes();
    ListMultimap<Position, ReassignablePartition> asked =
        MultimapBuilder.linkedHashKeys().arrayListValues(1).build();
    for (ReassignableTopic topic : call.request().topics()) {
      for (ReassignablePartition partition : topic.partitions()) {
        asked.put(TopicIds.partition(topic.name(), partition.partitionIndex()), partition);
      }
    }
    var nodes = new HashMap<Position, List<String>>();
    Multimaps.asMap(asked)
        .forEach(
            (at, same) -> {
              if (same.size() == 1 && same.get(0).replicas() != null) {
                namesOf(same.get(0).replicas(), topology).ifPresent(names -> nodes.put(at, names));
              }
            });
    return broker
        .placements()
        .reassign(call.session(), nodes)
        .thenCompose(
            refusals -> {
              var parts = new Parts(Scope.CLUSTER);
              for (var topic : Parts.byKey(asked.keySet(), Position::getTopic).entrySet()) {
                var results = new ReassignableTopicResponse().setName(topic.getKey());
                response.responses().add(results);
                for (Position at : topic.getValue()) {
                  var answer =
                      new ReassignablePartitionResponse()
                          .setPartitionIndex(at.getPartition())
                          .setErrorMessage(null);
                  results.partitions().add(answer);
                  parts.add(
                      () -> {
                        if (Parts.only(asked.get(at)).replicas() == null) {
                          return cancel(call, at);
                        } else if (!nodes.containsKey(at)) {
                          throw Errors.INVALID_REPLICA_ASSIGNMENT.exception(
                              "One of the numbers is no node's.");
                        }
                        ApiException refusal = refusals.get(at);
                        return refusal == null ? completedFuture(null) : failedFuture(refusal);
                      },
                      (code, message) -> answer.setErrorCode(code).setErrorMessage(message));
                }
              }
              return parts.thenRespond(response);
            });
  }

  /** Empty if one is unknown. */
  private static Optional<List<String>> namesOf(List<Integer> numbers, Topology topology) {
    List<String> names =
        numbers.stream()
            .flatMap(number -> topology.withNumber(number).stream())
            .map(Topology.Node::name)
            .toList();
    return names.size() == numbers.size() ? Optional.of(names) : Optional.empty();
  }

  private CompletableFuture<Void> cancel(Call<?> call, Position partition) {
    var request =
        CancelMoveRequest.newBuilder()
            .setTopic(partition.getTopic())
            .setPartition(partition.getPartition());
    return broker
        .placements()
        .cancelMove(call.session(), request.build(), Relay.none())
        .thenAccept(
            answer -> {
              if (answer.getResult() != CancelMoveResponse.Result.RESULT_CANCELLED) {
                throw Errors.NO_REASSIGNMENT_IN_PROGRESS.exception(
                    "The partition is not moving, or its replicas had changed already.");
              }
            });
  }

  CompletableFuture<ListPartitionReassignmentsResponseData> list(
      Call<ListPartitionReassignmentsRequestData> call) {
    Predicate<Position> wanted =
        TopicIds.namedOrAll(
            call.request().topics(), topic -> topic.name(), topic -> topic.partitionIndexes());
    return broker
        .placements()
        .moves(call.session())
        .thenApply(
            moves -> {
              Topology topology = broker.topology().nodes();
              var response = new ListPartitionReassignmentsResponseData().setErrorMessage(null);
              Parts.byKey(
                      Iterables.filter(moves, move -> wanted.test(move.partition())),
                      move -> move.partition().getTopic())
                  .forEach(
                      (topic, ofTopic) ->
                          response
                              .topics()
                              .add(
                                  new OngoingTopicReassignment()
                                      .setName(topic)
                                      .setPartitions(
                                          ofTopic.stream()
                                              .map(move -> describe(move, topology))
                                              .toList())));
              return response;
            });
  }

  private static OngoingPartitionReassignment describe(
      PlacementApi.Moving move, Topology topology) {
    Set<Integer> from = ImmutableSet.copyOf(Lists.transform(move.from(), topology::numberOf));
    Set<Integer> to = ImmutableSet.copyOf(Lists.transform(move.to(), topology::numberOf));
    return new OngoingPartitionReassignment()
        .setPartitionIndex(move.partition().getPartition())
        .setReplicas(List.copyOf(Sets.union(to, from)))
        .setAddingReplicas(List.copyOf(Sets.difference(to, from)))
        .setRemovingReplicas(List.copyOf(Sets.difference(from, to)));
  }
}
