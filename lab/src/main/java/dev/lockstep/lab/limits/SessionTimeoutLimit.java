package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.HeartbeatResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.wire.Coordination;

/** A member with the longest session falls silent while its coordinator's node is dead. */
final class SessionTimeoutLimit implements Limit {
  private final LimitCluster cluster;
  private final Timeout session = new Timeout("the session", Coordination.MAX_SESSION_TIMEOUT);
  private final HeartbeatRequest.Builder silent =
      HeartbeatRequest.newBuilder()
          .setMemberId("silent")
          .addTopics("session")
          .setSessionTimeoutMs((int) Coordination.MAX_SESSION_TIMEOUT.toMillis());

  SessionTimeoutLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    cluster.topics.create(silent.getTopics(0));
    silent.setGroup(cluster.nameAt(0, "session"));
    Checks.expectCount(send(silent.clone().setJoin(true)).getAssignedCount(), 1, "partition");
  }

  @Override
  public void write(int round) {
    session.start();
    Grant grant = send(silent).getAssigned(0);
    var commit =
        CommitOffsetsRequest.newBuilder()
            .setGroup(silent.getGroup())
            .setMemberId(silent.getMemberId())
            .setSequence(round);
    Position partition =
        Position.newBuilder().setTopic(grant.getTopic()).setTopicId(grant.getTopicId()).build();
    cluster.topics.produce(Topics.writeTo(partition).addRecords(Sizes.recordWith(1)));
    commit
        .addOffsetsBuilder()
        .setGrant(grant.getNumber())
        .setPosition(partition.toBuilder().setOffset(round));
    cluster.grpc.call(GroupsGrpc.getCommitOffsetsMethod(), commit.build());
  }

  @Override
  public void exceed() {
    int longest = silent.getSessionTimeoutMs();
    cluster.grpc.expectRefusal(
        GroupsGrpc.getHeartbeatMethod(),
        silent.clone().setSessionTimeoutMs(longest + 1).build(),
        Reason.REASON_INVALID_REQUEST,
        longest);
  }

  /** Another member waits for the partition. */
  @Override
  public void verify() {
    HeartbeatRequest.Builder next = silent.clone().setMemberId("next");
    send(next.clone().setJoin(true));
    session.expectEnd(() -> send(next).getAssignedCount() > 0, cluster::sinceCoordinatorChanged);
    cluster.grpc.expectRefusal(
        GroupsGrpc.getHeartbeatMethod(), silent.build(), Reason.REASON_UNKNOWN_MEMBER, "silent");
    Checks.expect(
        cluster.admin().groups().offsets(silent.getGroup()).containsValue((long) ROUNDS),
        "the silent member's last offset");
  }

  private HeartbeatResponse send(HeartbeatRequest.Builder heartbeat) {
    return cluster.grpc.call(GroupsGrpc.getHeartbeatMethod(), heartbeat.build());
  }
}
