package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.cluster.KafkaEndpoint;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.explore.workload.TopicLayout;
import dev.lockstep.lab.history.BankEvent.GroupOffset;
import dev.lockstep.lab.history.Recorder;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.Assignment;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.Subscription;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData.JoinGroupRequestProtocol;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData.SyncGroupRequestAssignment;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.utils.Utils;

/**
 * A member of a group in Kafka's classic protocol, a few requests at a time. It commits its
 * generation's number as its offset, so a commit that should have been fenced moves an offset back.
 */
final class ClassicMember {
  static final String GROUP = "readers";

  private static final String PROTOCOL = "range";
  private static final int JOIN_VERSION = 9;
  private static final int SYNC_VERSION = 5;
  private static final int HEARTBEAT_VERSION = 4;
  private static final int COMMIT_VERSION = 8;
  private static final int SESSION_TIMEOUT_MS = 10_000;

  /** Below the timeout of a call, which a join may spend waiting for the other member. */
  private static final int REBALANCE_TIMEOUT_MS = 2_500;

  /** What a member was given in one generation. */
  record Share(String memberId, int generation, List<Integer> partitions) {}

  private final RunContext context;
  private final List<Share> shares = new CopyOnWriteArrayList<>();
  private String id = "";
  private Optional<Share> current = Optional.empty();
  private volatile Optional<Share> committed = Optional.empty();

  ClassicMember(RunContext context) {
    this.context = context;
  }

  /** All that it has been given. For any thread. */
  List<Share> shares() {
    return shares;
  }

  /** The last for which it has committed. For any thread. */
  Optional<Share> committed() {
    return committed;
  }

  /** Joins if it must, and commits once in each generation. */
  void step(KafkaEndpoint node) {
    if (current.isEmpty()) {
      join(node);
    }
    if (current.isEmpty()) {
      return;
    }
    Share share = current.get();
    if (current.equals(committed)) {
      var heartbeat =
          new HeartbeatRequestData()
              .setGroupId(GROUP)
              .setMemberId(id)
              .setGenerationId(share.generation());
      isAccepted(
          node, node.call(heartbeat, HEARTBEAT_VERSION, HeartbeatResponseData.class).errorCode());
    } else if (commit(node, share)) {
      committed = Optional.of(share);
    }
  }

  private void join(KafkaEndpoint node) {
    var request =
        new JoinGroupRequestData()
            .setGroupId(GROUP)
            .setMemberId(id)
            .setProtocolType(ConsumerProtocol.PROTOCOL_TYPE)
            .setSessionTimeoutMs(SESSION_TIMEOUT_MS)
            .setRebalanceTimeoutMs(REBALANCE_TIMEOUT_MS);
    var subscription = new Subscription(List.of(TopicLayout.TOPIC));
    request
        .protocols()
        .add(
            new JoinGroupRequestProtocol()
                .setName(PROTOCOL)
                .setMetadata(Utils.toArray(ConsumerProtocol.serializeSubscription(subscription))));
    JoinGroupResponseData joined = node.call(request, JOIN_VERSION, JoinGroupResponseData.class);
    if (joined.errorCode() == Errors.MEMBER_ID_REQUIRED.code()) {
      id = joined.memberId();
    } else if (isAccepted(node, joined.errorCode())) {
      sync(node, joined);
    }
  }

  private void sync(KafkaEndpoint node, JoinGroupResponseData joined) {
    var request =
        new SyncGroupRequestData()
            .setGroupId(GROUP)
            .setMemberId(id)
            .setGenerationId(joined.generationId())
            .setProtocolType(ConsumerProtocol.PROTOCOL_TYPE)
            .setProtocolName(PROTOCOL);
    // Only the leader is told the members.
    for (int turn = 0; turn < joined.members().size(); turn++) {
      var partitions = new ArrayList<TopicPartition>();
      for (int p = turn; p < context.layout().partitions(); p += joined.members().size()) {
        partitions.add(new TopicPartition(TopicLayout.TOPIC, p));
      }
      request
          .assignments()
          .add(
              new SyncGroupRequestAssignment()
                  .setMemberId(joined.members().get(turn).memberId())
                  .setAssignment(
                      Utils.toArray(
                          ConsumerProtocol.serializeAssignment(new Assignment(partitions)))));
    }
    SyncGroupResponseData synced = node.call(request, SYNC_VERSION, SyncGroupResponseData.class);
    if (isAccepted(node, synced.errorCode())) {
      Assignment own = ConsumerProtocol.deserializeAssignment(ByteBuffer.wrap(synced.assignment()));
      var share =
          new Share(
              id,
              joined.generationId(),
              own.partitions().stream().map(TopicPartition::partition).toList());
      shares.add(share);
      current = Optional.of(share);
    }
  }

  /** Returns whether the coordinator took it. The share may be an outdated one. */
  boolean commit(KafkaEndpoint node, Share share) {
    var topic = new OffsetCommitRequestTopic().setName(TopicLayout.TOPIC);
    share
        .partitions()
        .forEach(
            p ->
                topic
                    .partitions()
                    .add(
                        new OffsetCommitRequestPartition()
                            .setPartitionIndex(p)
                            .setCommittedOffset(share.generation())));
    var request =
        new OffsetCommitRequestData()
            .setGroupId(GROUP)
            .setMemberId(share.memberId())
            .setGenerationIdOrMemberEpoch(share.generation())
            .setTopics(List.of(topic));
    Recorder recorder = context.recorder();
    long from = recorder.now();
    var answers = node.call(request, COMMIT_VERSION, OffsetCommitResponseData.class).topics();
    for (var answer : answers.stream().flatMap(ofTopic -> ofTopic.partitions().stream()).toList()) {
      if (!isAccepted(node, answer.errorCode())) {
        return false;
      }
      recorder.add(
          new GroupOffset(
              GROUP,
              context.layout().all().get(answer.partitionIndex()),
              share.generation(),
              /* fetched= */ false,
              from,
              recorder.now()));
    }
    return true;
  }

  /** False if it must join again. Throws if the request is to be repeated. */
  private boolean isAccepted(KafkaEndpoint node, short errorCode) {
    switch (Errors.forCode(errorCode)) {
      case UNKNOWN_MEMBER_ID -> id = "";
      case REBALANCE_IN_PROGRESS, ILLEGAL_GENERATION -> {}
      default -> {
        node.check(errorCode);
        return true;
      }
    }
    current = Optional.empty();
    return false;
  }
}
