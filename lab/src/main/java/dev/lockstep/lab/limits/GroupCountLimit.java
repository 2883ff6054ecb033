package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.wire.Coordination;
import java.util.ArrayList;
import java.util.List;

/** The groups of every coordinator, with the longest names. */
final class GroupCountLimit implements Limit {
  private static final int MOST = Coordination.MAX_GROUPS_PER_COORDINATOR;

  /** So many of them commit in the rounds too. */
  private static final int ACTIVE = 1024;

  private final LimitCluster cluster;
  private final List<String> groups = new ArrayList<>();
  private Position partition = Position.getDefaultInstance();

  GroupCountLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create("groups"), 0);
    commit(cluster.nameAt(0, "first"), 0);
    Multiset<Integer> counts = HashMultiset.create();
    cluster
        .admin()
        .groups()
        .list()
        .forEach(group -> counts.add(LimitCluster.partitionOf(group.name())));
    for (int number = 0; counts.size() < Coordination.COORDINATORS * MOST; number++) {
      String name = Sizes.name("g" + number, Coordination.MAX_NAME_LENGTH);
      if (counts.count(LimitCluster.partitionOf(name)) < MOST) {
        counts.add(LimitCluster.partitionOf(name));
        groups.add(name);
      }
    }
    Parallel.forEach(groups, group -> commit(group, 0));
  }

  @Override
  public void write(int round) {
    Parallel.forEach(groups.subList(0, ACTIVE), group -> commit(group, round));
    expectAllListed();
  }

  @Override
  public void exceed() {
    for (int coordinator = 0; coordinator < Coordination.COORDINATORS; coordinator++) {
      cluster.grpc.expectRefusal(
          GroupsGrpc.getCommitOffsetsMethod(),
          commitOf(LimitCluster.nameIn(coordinator, "more"), 0),
          REASON_TOO_LARGE,
          MOST + " groups");
    }
  }

  @Override
  public void verify() {
    expectAllListed();
    Parallel.forEach(
        groups.subList(0, ACTIVE),
        group ->
            Checks.expect(
                cluster.admin().groups().offsets(group).containsValue((long) ROUNDS),
                "each group's last offset"));
  }

  private void expectAllListed() {
    Checks.expectCount(
        cluster.admin().groups().list().size(), (long) Coordination.COORDINATORS * MOST, "groups");
  }

  private void commit(String group, int offset) {
    cluster.grpc.call(GroupsGrpc.getCommitOffsetsMethod(), commitOf(group, offset));
  }

  private CommitOffsetsRequest commitOf(String group, int offset) {
    CommitOffsetsRequest.Builder commit = CommitOffsetsRequest.newBuilder().setGroup(group);
    commit
        .addOffsetsBuilder()
        .setPosition(
            partition.toBuilder().setOffset(offset).setCursor(Cursor.getDefaultInstance()));
    return commit.build();
  }
}
