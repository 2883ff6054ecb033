package dev.lockstep.client.backup;

import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.GetRestoreStateRequest;
import dev.lockstep.api.v1.GetRestoreStateResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.RestoreBatchesRequest;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.NodeConnection;
import io.grpc.MethodDescriptor;
import java.time.Duration;

/**
 * Calls to one partition's leader. They carry the topic's id, and so never reach a later topic of
 * that name.
 */
record PartitionCalls(ClusterClient cluster, Topic topic, int number) {
  /** These calls move megabytes, so a second node is not asked as soon as it is for others. */
  private static final Duration HEDGE_DELAY = Duration.ofSeconds(2);

  TopicPartition partition() {
    return new TopicPartition(topic.name(), number);
  }

  GetRestoreStateResponse state() {
    var request =
        GetRestoreStateRequest.newBuilder()
            .setTopic(topic.name())
            .setTopicId(topic.id())
            .setPartition(number);
    return ask(RestoreGrpc.getGetRestoreStateMethod(), request.build());
  }

  FetchResponse fetch(String cutId, Position.Builder position) {
    var request =
        FetchRequest.newBuilder()
            .setPosition(
                position.setTopic(topic.name()).setTopicId(topic.id()).setPartition(number))
            .setCutId(cutId)
            .setEncoded(true);
    return ask(LogGrpc.getFetchMethod(), request.build());
  }

  /** Returns the offset below which the partition is restored. */
  long restore(RestoreBatchesRequest.Builder chunk) {
    chunk.setTopic(topic.name()).setTopicId(topic.id()).setPartition(number);
    return ask(RestoreGrpc.getRestoreBatchesMethod(), chunk.build()).getRestoredOffset();
  }

  private <Q, A> A ask(MethodDescriptor<Q, A> method, Q request) {
    NodeConnection leader = cluster.routes().lookUp(partition()).leader(number);
    return cluster.ask(method, request, leader, HEDGE_DELAY).await();
  }
}
