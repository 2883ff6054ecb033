package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.DescribeTopicRequest;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.OffsetKind;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** Creates, writes and reads topics by plain calls. */
record Topics(GrpcCalls grpc) {

  /** Its batches may be of the largest size. */
  static CreateTopicRequest.Builder creation(String name, int partitions, int replicas) {
    return CreateTopicRequest.newBuilder()
        .setName(name)
        .setPartitions(partitions)
        .setReplicas(replicas)
        .putSettings("max.message.bytes", Integer.toString(Limits.MAX_BATCH_BYTES))
        .setRequestId(UUID.randomUUID().toString());
  }

  Topic create(String name, int partitions, int replicas) {
    return grpc.call(AdminGrpc.getCreateTopicMethod(), creation(name, partitions, replicas).build())
        .getTopic();
  }

  /** With one partition, on three nodes. */
  Topic create(String name) {
    return create(name, 1, 3);
  }

  List<PartitionStatus> describe(String topic) {
    return grpc.call(
            AdminGrpc.getDescribeTopicMethod(),
            DescribeTopicRequest.newBuilder().setName(topic).build())
        .getPartitionsList();
  }

  static List<Position> partitionsOf(List<Topic> topics) {
    return topics.stream()
        .flatMap(
            topic ->
                IntStream.range(0, topic.getPartitions())
                    .mapToObj(number -> partition(topic, number)))
        .toList();
  }

  /** At offset 0. */
  static Position partition(Topic topic, int number) {
    return Position.newBuilder()
        .setTopic(topic.getName())
        .setTopicId(topic.getId())
        .setPartition(number)
        .setOffset(0)
        .build();
  }

  static ProduceRequest.Builder writeTo(Position partition) {
    return ProduceRequest.newBuilder()
        .setTopic(partition.getTopic())
        .setPartition(partition.getPartition());
  }

  /** One small record, which a retry does not repeat. */
  static ProduceRequest.Builder writeTo(Position partition, long producerId, int sequence) {
    return writeTo(partition)
        .addRecords(Sizes.recordWith(1))
        .setProducer(ProducerSequence.newBuilder().setProducerId(producerId).setSequence(sequence));
  }

  ProduceResponse produce(ProduceRequest.Builder request) {
    return grpc.call(LogGrpc.getProduceMethod(), request.build());
  }

  /** Where committed records end. */
  long endOf(Position partition) {
    var request =
        GetOffsetRequest.newBuilder()
            .setTopic(partition.getTopic())
            .setPartition(partition.getPartition())
            .setKind(OffsetKind.OFFSET_KIND_LATEST);
    return grpc.call(LogGrpc.getGetOffsetMethod(), request.build()).getOffset();
  }

  /**
   * A partition that prefers the node, once that leads it. One that has just started would wait.
   */
  Position ledBy(String node, String topic) {
    int number =
        describe(topic).stream()
            .filter(status -> status.getPreferredLeader().equals(node))
            .findFirst()
            .orElseThrow(
                () -> new LabException("No partition of " + topic + " prefers " + node + "."))
            .getPartition();
    grpc.call(
        AdminGrpc.getTransferLeaderMethod(),
        TransferLeaderRequest.newBuilder()
            .setTopic(topic)
            .setPartition(number)
            .setTo(node)
            .build());
    return Position.newBuilder().setTopic(topic).setPartition(number).build();
  }

  /**
   * Reads the replica of the node that was restarted, and asks for more than a read is capped at.
   */
  List<Record> readRestarted(Position partition, long offset) {
    var request =
        FetchRequest.newBuilder()
            .setPosition(partition.toBuilder().setOffset(offset))
            .setReplica(LimitCluster.VICTIM)
            .setMaxBytes(Integer.MAX_VALUE)
            .setMaxWaitMs(10_000);
    List<Record> page = grpc.call(LogGrpc.getFetchMethod(), request.build()).getRecordsList();
    Checks.expect(!page.isEmpty(), "records from offset " + offset);
    return page;
  }

  void expectStored(Position partition, long offset, List<Record> expected) {
    var read = new ArrayList<Record>();
    while (read.size() < expected.size()) {
      readRestarted(partition, offset + read.size())
          .forEach(record -> read.add(record.toBuilder().clearOffset().clearTimestampMs().build()));
    }
    Checks.expect(
        read.subList(0, expected.size()).equals(expected),
        "the records that were written at offset " + offset);
  }
}
