package dev.lockstep.lab.limits;

import com.google.common.base.Suppliers;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.function.Supplier;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.protocol.Errors;

/** The members of a classic group, with the longest session timeout. A write is a rebalance. */
final class ClassicMemberLimit implements Limit {
  private final LimitCluster cluster;
  private final Supplier<ClassicMembers> members;

  ClassicMemberLimit(LimitCluster cluster) {
    this.cluster = cluster;
    members =
        Suppliers.memoize(
            () ->
                new ClassicMembers(
                    cluster, cluster.nameAt(0, "classic"), Coordination.MAX_CLASSIC_MEMBERS, 100));
  }

  @Override
  public void reach() {
    var unused = members.get();
  }

  @Override
  public void write(int round) {
    members.get().rebalance(round);
  }

  @Override
  public void exceed() {
    String group = members.get().group;
    JoinGroupRequestData join = ClassicMembers.joinOf(group, 1);
    cluster.kafka.expectRefusal(
        group, join, ClassicMembers.JOIN_VERSION, Errors.GROUP_MAX_SIZE_REACHED);
    join.setSessionTimeoutMs(join.sessionTimeoutMs() + 1);
    cluster.kafka.expectRefusal(
        group, join, ClassicMembers.JOIN_VERSION, Errors.INVALID_SESSION_TIMEOUT);
  }

  @Override
  public void verify() {
    members.get().verify(ClassicMembers.describe(cluster, List.of(members.get().group)).get(0));
  }
}
