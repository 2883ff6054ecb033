package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.wire.Limits;
import io.grpc.Context;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The replicas of a node, the partitions of a topic, and the positions of a {@code Consume}. */
final class ReplicaLimits implements Limit {
  private static final int REPLICAS = Limits.MAX_REPLICAS_PER_NODE;
  private static final int PARTITIONS = Limits.MAX_PARTITIONS_PER_TOPIC;
  private static final int POSITIONS = Limits.MAX_POSITIONS_PER_CONSUME;

  private final LimitCluster cluster;
  private final List<Topic> topics = new ArrayList<>();

  ReplicaLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    for (int left = REPLICAS; left > 0; left -= PARTITIONS) {
      topics.add(
          cluster.topics.create(
              Sizes.name("full" + topics.size(), Limits.MAX_TOPIC_NAME_LENGTH),
              Math.min(left, PARTITIONS),
              3));
    }
    cluster.awaitHealthy();
  }

  @Override
  public void write(int round) {
    try (Producer producer = cluster.client().producer().build()) {
      Topics.partitionsOf(topics).stream()
          .map(
              each ->
                  producer.send(
                      ProducerRecord.of(each.getTopic(), null, valueOf(each, round))
                          .withPartition(each.getPartition())))
          .toList()
          .forEach(CompletableFuture::join);
    }
  }

  private static byte[] valueOf(Position partition, int round) {
    return Ints.toByteArray(partition.getPartition() * ROUNDS + round);
  }

  @Override
  public void exceed() {
    var create = AdminGrpc.getCreateTopicMethod();
    cluster.grpc.expectRefusal(
        create, Topics.creation("more", 1, 1).build(), REASON_TOO_LARGE, REPLICAS);
    cluster.grpc.expectRefusal(
        create, Topics.creation("more", PARTITIONS + 1, 1).build(), REASON_TOO_LARGE, PARTITIONS);
    cluster.grpc.expectRefusal(
        () -> consume(Topics.partitionsOf(topics).subList(0, POSITIONS + 1)).next(),
        REASON_TOO_LARGE,
        POSITIONS);
  }

  @Override
  public void verify() {
    for (Topic topic : topics) {
      Checks.expectCount(
          cluster.topics.describe(topic.getName()).stream()
              .filter(status -> status.getEndOffset() == ROUNDS)
              .count(),
          topic.getPartitions(),
          "partitions with a record of each round");
    }
    for (List<Position> some : Lists.partition(Topics.partitionsOf(topics), POSITIONS)) {
      // Closing it ends the stream.
      try (var reading = Context.current().withCancellation()) {
        reading.run(() -> readBack(some));
      }
    }
  }

  private void readBack(List<Position> partitions) {
    Iterator<ConsumeResponse> stream = consume(partitions);
    for (int missing = ROUNDS * partitions.size(); missing > 0; ) {
      for (ConsumeResponse.Part part : stream.next().getPartsList()) {
        Checks.expect(!part.hasError(), "records, but got: " + part.getError().getMessage());
        for (Record record : part.getRecords().getRecordsList()) {
          byte[] written =
              valueOf(partitions.get(part.getPositionIndex()), (int) record.getOffset() + 1);
          Checks.expect(
              Arrays.equals(record.getValue().toByteArray(), written),
              "the records that were written");
          missing--;
        }
      }
    }
  }

  /** Reads the replicas of the node that dies. */
  private Iterator<ConsumeResponse> consume(List<Position> partitions) {
    return LogGrpc.newBlockingStub(cluster.grpc.channelTo(LimitCluster.VICTIM))
        .withDeadlineAfter(GrpcCalls.TIMEOUT)
        .consume(ConsumeRequest.newBuilder().addAllPositions(partitions).setAnyRole(true).build());
  }
}
