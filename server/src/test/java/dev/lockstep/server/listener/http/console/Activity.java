package dev.lockstep.server.listener.http.console;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.PlainCalls.record;

import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.DescribeTopicRequest;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;
import java.util.List;
import java.util.stream.IntStream;

/** What applications do, in plain calls that leave nothing running. */
public record Activity(LocalCluster cluster) {
  private static final int LONGEST_SESSION_MS = 300_000;
  private static final int LONGEST_TRANSACTION_MS = 900_000;

  public void write(String topic, int partition, Record... records) {
    log()
        .produce(
            ProduceRequest.newBuilder()
                .setTopic(topic)
                .setPartition(partition)
                .addAllRecords(List.of(records))
                .build());
  }

  /** Records with the values PREFIX0, PREFIX1 and so on. */
  public void write(String topic, int partition, String prefix, int count) {
    write(
        topic,
        partition,
        IntStream.range(0, count)
            .mapToObj(number -> record(prefix + number))
            .toArray(Record[]::new));
  }

  /** Makes a member that owns the whole topic, and has consumed nothing. */
  public void join(String group, String member, String name, String topic) {
    var join =
        HeartbeatRequest.newBuilder()
            .setGroup(group)
            .setMemberId(member)
            .setMemberName(name)
            .setJoin(true)
            .addTopics(topic)
            .setSessionTimeoutMs(LONGEST_SESSION_MS)
            .build();
    eventually().ignoreExceptions().until(() -> groups().heartbeat(join).getAssignedCount() > 0);
  }

  /** Sets the offsets of a group without members, from partition 0 on. */
  public void commit(String group, String topic, long... offsets) {
    String id =
        cluster
            .admin(cluster.anyRunning())
            .describeTopic(DescribeTopicRequest.newBuilder().setName(topic).build())
            .getTopic()
            .getId();
    CommitOffsetsRequest.Builder commit = CommitOffsetsRequest.newBuilder().setGroup(group);
    for (int partition = 0; partition < offsets.length; partition++) {
      commit
          .addOffsetsBuilder()
          .getPositionBuilder()
          .setTopic(topic)
          .setTopicId(id)
          .setPartition(partition)
          .setOffset(offsets[partition]);
    }
    eventually().ignoreExceptions().until(() -> groups().commitOffsets(commit.build()) != null);
  }

  public List<Long> offsetsOf(String group) {
    return groups()
        .fetchOffsets(FetchOffsetsRequest.newBuilder().setGroup(group).build())
        .getOffsetsList()
        .stream()
        .map(offset -> offset.getPosition().getOffset())
        .toList();
  }

  /** Writes the value to partition 0 in a transaction, and leaves that open. */
  public void beginTransaction(String id, String topic, String value) {
    long producer =
        log().registerProducer(RegisterProducerRequest.getDefaultInstance()).getProducerId();
    var claim =
        ClaimTransactionalIdRequest.newBuilder()
            .setTransactionalId(id)
            .setProducerId(producer)
            .setTimeoutMs(LONGEST_TRANSACTION_MS)
            .build();
    var transactions = TransactionsGrpc.newBlockingStub(cluster.channel(cluster.anyRunning()));
    eventually().ignoreExceptions().until(() -> transactions.claimTransactionalId(claim) != null);
    log()
        .produce(
            PlainCalls.batch(topic, value)
                .setProducer(ProducerSequence.newBuilder().setProducerId(producer))
                .setTransactionalId(id)
                .build());
  }

  private LogGrpc.LogBlockingStub log() {
    return cluster.log(cluster.anyRunning());
  }

  private GroupsGrpc.GroupsBlockingStub groups() {
    return GroupsGrpc.newBlockingStub(cluster.channel(cluster.anyRunning()));
  }
}
