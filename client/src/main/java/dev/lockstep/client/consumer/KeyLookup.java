package dev.lockstep.client.consumer;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.GetRequest;
import dev.lockstep.api.v1.GetResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.records.Header;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.NodeConnection;
import dev.lockstep.client.routing.TopicRoutes;
import dev.lockstep.wire.KeyPartitioner;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Internal: call {@code Lockstep.get}. */
public record KeyLookup(ClusterClient cluster) {

  public Optional<ConsumerRecord> get(String topic, byte[] key) {
    TopicRoutes routes = cluster.routes().lookUp(topic);
    // Only a guess at whom to ask. The node chooses, as it knows of added partitions sooner.
    int likeliest = KeyPartitioner.partitionOf(ByteBuffer.wrap(key), routes.partitionCount());
    return ask(request(topic, key), routes.leader(likeliest));
  }

  public Optional<ConsumerRecord> get(TopicPartition partition, byte[] key) {
    TopicRoutes routes = cluster.routes().lookUp(partition);
    return ask(
        request(partition.topic(), key).setPartition(partition.partition()),
        routes.leader(partition.partition()));
  }

  private static GetRequest.Builder request(String topic, byte[] key) {
    return GetRequest.newBuilder().setTopic(topic).setKey(ByteString.copyFrom(key));
  }

  private Optional<ConsumerRecord> ask(
      GetRequest.Builder request, @Nullable NodeConnection leader) {
    GetResponse answer = cluster.ask(LogGrpc.getGetMethod(), request.build(), leader).await();
    if (!answer.hasRecord()) {
      return Optional.empty();
    }
    Record record = answer.getRecord();
    return Optional.of(
        new ConsumerRecord(
            new TopicPartition(request.getTopic(), answer.getPartition()),
            record.getOffset(),
            record.getTimestampMs(),
            record.getKey().toByteArray(),
            record.getValue().toByteArray(),
            record.getHeadersList().stream()
                .map(h -> new Header(h.getKey(), h.hasValue() ? h.getValue().toByteArray() : null))
                .toList()));
  }
}
