package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.HeartbeatResponse;
import dev.lockstep.client.admin.GroupStatus;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A native group with the most members, topics and partitions, all at once. */
final class NativeGroupLimits implements Limit {
  private static final Coordination.GroupLimits MOST = Coordination.NATIVE_GROUP;

  private final LimitCluster cluster;
  private final Map<Integer, HeartbeatResponse> answers = new ConcurrentHashMap<>();
  private String group = "";
  private List<String> topics = List.of();

  NativeGroupLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    topics = WideTopics.namesOf(cluster.wide.ofNativeGroup());
    group = cluster.nameAt(1, "native");
    cluster.await("an even assignment", this::isEvenAfterHeartbeats);
  }

  /** Each member releases what its last answer revoked. */
  private boolean isEvenAfterHeartbeats() {
    Parallel.forEach(
        MOST.members(),
        member -> {
          var request =
              heartbeatOf(member)
                  .setJoin(!answers.containsKey(member))
                  .addAllReleased(answerOf(member).getRevokedList());
          answers.put(member, cluster.grpc.call(GroupsGrpc.getHeartbeatMethod(), request.build()));
        });
    return answers.values().stream()
        .allMatch(answer -> answer.getAssignedCount() == MOST.partitions() / MOST.members());
  }

  private HeartbeatResponse answerOf(int member) {
    return answers.getOrDefault(member, HeartbeatResponse.getDefaultInstance());
  }

  private HeartbeatRequest.Builder heartbeatOf(int member) {
    return HeartbeatRequest.newBuilder()
        .setGroup(group)
        .setMemberId(idOf(member))
        .addAllTopics(topics)
        .setSessionTimeoutMs((int) Coordination.MAX_SESSION_TIMEOUT.toMillis());
  }

  private static String idOf(int member) {
    return Sizes.name("m" + member, Coordination.MAX_NAME_LENGTH);
  }

  @Override
  public void write(int round) {
    Checks.expect(isEvenAfterHeartbeats(), "the assignment to stay even");
    Parallel.forEach(
        MOST.members(),
        member -> {
          var commit =
              CommitOffsetsRequest.newBuilder()
                  .setGroup(group)
                  .setMemberId(idOf(member))
                  .setSequence(round);
          for (Grant grant : answerOf(member).getAssignedList()) {
            commit
                .addOffsetsBuilder()
                .setGrant(grant.getNumber())
                .getPositionBuilder()
                .setTopic(grant.getTopic())
                .setTopicId(grant.getTopicId())
                .setPartition(grant.getPartition())
                .setOffset(round)
                .setCursor(Cursor.getDefaultInstance());
          }
          cluster.grpc.call(GroupsGrpc.getCommitOffsetsMethod(), commit.build());
        });
  }

  @Override
  public void exceed() {
    WideTopics wide = cluster.wide;
    expectRefusal(group, topics, MOST.members() + " members");
    String other = cluster.nameAt(1, "larger");
    expectRefusal(other, wide.withOneMoreTopic(wide.ofNativeGroup()), MOST.topics() + " topics");
    expectRefusal(
        other, wide.withOneMorePartition(wide.ofNativeGroup()), MOST.partitions() + " partitions");
  }

  private void expectRefusal(String ofGroup, List<String> names, String limit) {
    var join =
        heartbeatOf(MOST.members())
            .setGroup(ofGroup)
            .setJoin(true)
            .clearTopics()
            .addAllTopics(names);
    cluster.grpc.expectRefusal(
        GroupsGrpc.getHeartbeatMethod(), join.build(), REASON_TOO_LARGE, limit);
  }

  @Override
  public void verify() {
    Checks.expect(isEvenAfterHeartbeats(), "the assignment to stay even");
    expectDescribed(cluster, group, MOST);
  }

  static void expectDescribed(LimitCluster cluster, String group, Coordination.GroupLimits most) {
    GroupStatus status = cluster.admin().groups().describe(group);
    Checks.expectCount(status.members().size(), most.members(), "members");
    Checks.expectCount(
        status.partitions().stream()
            .filter(each -> each.owner().isPresent() && each.offset().orElse(0) == ROUNDS)
            .count(),
        most.partitions(),
        "partitions with an owner and the last round's offset");
  }
}
