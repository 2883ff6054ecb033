package dev.lockstep.lab.limits;

import com.google.common.primitives.Ints;
import dev.lockstep.lab.support.Background;
import dev.lockstep.wire.Coordination;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsResponseData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData.JoinGroupRequestProtocol;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData.SyncGroupRequestAssignment;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;

/** The members of one classic group, each with a thread and a connection while it rebalances. */
final class ClassicMembers {
  static final int JOIN_VERSION = 9;
  static final int DESCRIBE_VERSION = 5;
  private static final int TIMEOUT_MS = (int) Coordination.MAX_CLASSIC_SESSION_TIMEOUT.toMillis();
  private static final Set<Errors> JOIN_AGAIN =
      Set.of(Errors.REBALANCE_IN_PROGRESS, Errors.ILLEGAL_GENERATION);

  final String group;
  private final LimitCluster cluster;
  private final int metadataBytes;
  private final int assignmentBytes;
  private final List<String> ids;
  private int round;
  private volatile int generation;

  ClassicMembers(LimitCluster cluster, String group, int count, int metadataBytes) {
    this(cluster, group, count, metadataBytes, Integer.BYTES);
  }

  /** Returns once all have their assignment. */
  ClassicMembers(
      LimitCluster cluster, String group, int count, int metadataBytes, int assignmentBytes) {
    this.assignmentBytes = assignmentBytes;
    this.cluster = cluster;
    this.group = group;
    this.metadataBytes = metadataBytes;
    JoinGroupRequestData first = joinOf(group, 1);
    ids =
        Parallel.map(
            count,
            number ->
                cluster
                    .kafka
                    .call(
                        group,
                        isRetry -> first,
                        JOIN_VERSION,
                        JoinGroupResponseData.class,
                        Set.of(Errors.MEMBER_ID_REQUIRED))
                    .data()
                    .memberId());
    rebalance(0);
  }

  /** Of a member that has no id yet. */
  static JoinGroupRequestData joinOf(String group, int metadataBytes) {
    var request =
        new JoinGroupRequestData()
            .setGroupId(group)
            .setProtocolType("lab")
            .setSessionTimeoutMs(TIMEOUT_MS)
            .setRebalanceTimeoutMs(TIMEOUT_MS);
    request
        .protocols()
        .add(new JoinGroupRequestProtocol().setName("lab").setMetadata(new byte[metadataBytes]));
    return request;
  }

  /** Every member joins with other metadata, and gets another assignment. */
  void rebalance(int next) {
    round = next;
    // So that thousands of members need not each look for the coordinator.
    cluster.kafka.call(
        group,
        isRetry -> heartbeatOf("nobody"),
        4,
        HeartbeatResponseData.class,
        Set.of(Errors.UNKNOWN_MEMBER_ID));
    Background.forEach("member", ids, id -> cluster.await("a rebalance", () -> joinsAndSyncs(id)));
  }

  private boolean joinsAndSyncs(String id) {
    JoinGroupRequestData join = joinOf(group, metadataBytes).setMemberId(id);
    join.protocols().iterator().next().metadata()[0] = (byte) round;
    var answer =
        cluster.kafka.call(
            group, isRetry -> join, JOIN_VERSION, JoinGroupResponseData.class, JOIN_AGAIN);
    JoinGroupResponseData joined = answer.data();
    // A leader that lacks members assigns nothing, so the others wait for the next generation.
    if (answer.error() != Errors.NONE
        || (joined.leader().equals(id) && joined.members().size() < ids.size())) {
      return false;
    }
    SyncGroupRequestData sync = syncOf(id, joined.generationId());
    joined
        .members()
        .forEach(
            member ->
                sync.assignments()
                    .add(
                        new SyncGroupRequestAssignment()
                            .setMemberId(member.memberId())
                            .setAssignment(assignmentOf(member.memberId()))));
    var synced =
        cluster.kafka.call(group, isRetry -> sync, 5, SyncGroupResponseData.class, JOIN_AGAIN);
    if (synced.error() != Errors.NONE) {
      return false;
    }
    Checks.expect(
        Arrays.equals(synced.data().assignment(), assignmentOf(id)),
        "each member to get its own assignment");
    generation = joined.generationId();
    return true;
  }

  private SyncGroupRequestData syncOf(String id, int ofGeneration) {
    return new SyncGroupRequestData()
        .setGroupId(group)
        .setMemberId(id)
        .setGenerationId(ofGeneration)
        .setProtocolType("lab")
        .setProtocolName("lab");
  }

  void expectRefusalToAssign(int bytes) {
    SyncGroupRequestData sync = syncOf(ids.get(0), generation);
    sync.assignments()
        .add(
            new SyncGroupRequestAssignment()
                .setMemberId(ids.get(0))
                .setAssignment(new byte[bytes]));
    cluster.kafka.expectRefusal(group, sync, 5, Errors.POLICY_VIOLATION);
  }

  private byte[] assignmentOf(String id) {
    return Arrays.copyOf(Ints.toByteArray(id.hashCode() + round), assignmentBytes);
  }

  private HeartbeatRequestData heartbeatOf(String id) {
    return new HeartbeatRequestData().setGroupId(group).setMemberId(id).setGenerationId(generation);
  }

  /** The last generation must stand, with what each member sent and got. */
  void verify(DescribeGroupsResponseData.DescribedGroup described) {
    Checks.expectCount(described.members().size(), ids.size(), "members");
    for (var member : described.members()) {
      Checks.expect(
          member.memberMetadata().length == metadataBytes
              && member.memberMetadata()[0] == round
              && Arrays.equals(member.memberAssignment(), assignmentOf(member.memberId())),
          "each member's last metadata and assignment");
    }
    Parallel.forEach(
        ids, id -> cluster.kafka.call(group, heartbeatOf(id), 4, HeartbeatResponseData.class));
    Checks.expectCount(
        cluster.admin().groups().describe(group).members().size(),
        ids.size(),
        "members in the native description");
  }

  /** One node must coordinate them all. */
  static List<DescribeGroupsResponseData.DescribedGroup> describe(
      LimitCluster cluster, List<String> groups) {
    return cluster
        .kafka
        .call(
            groups.get(0),
            new DescribeGroupsRequestData().setGroups(groups),
            DESCRIBE_VERSION,
            DescribeGroupsResponseData.class)
        .groups();
  }
}
