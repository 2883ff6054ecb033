package dev.lockstep.lab.limits;

import com.google.common.base.Suppliers;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.function.Supplier;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.protocol.Errors;

/** As {@link SessionTimeoutLimit}, in a classic group. A write is a rebalance. */
final class ClassicSessionLimit implements Limit {
  private final LimitCluster cluster;
  private final Supplier<ClassicMembers> silent;
  private final Timeout session =
      new Timeout("the session", Coordination.MAX_CLASSIC_SESSION_TIMEOUT);

  ClassicSessionLimit(LimitCluster cluster) {
    this.cluster = cluster;
    silent =
        Suppliers.memoize(() -> new ClassicMembers(cluster, cluster.nameAt(0, "silent"), 1, 1));
  }

  @Override
  public void reach() {
    var unused = silent.get();
  }

  @Override
  public void write(int round) {
    session.start();
    silent.get().rebalance(round);
  }

  @Override
  public void exceed() {
    String group = silent.get().group;
    JoinGroupRequestData join = ClassicMembers.joinOf(group, 1);
    join.setSessionTimeoutMs(join.sessionTimeoutMs() + 1);
    cluster.kafka.expectRefusal(
        group, join, ClassicMembers.JOIN_VERSION, Errors.INVALID_SESSION_TIMEOUT);
  }

  @Override
  public void verify() {
    List<String> group = List.of(silent.get().group);
    session.expectEnd(
        () -> ClassicMembers.describe(cluster, group).get(0).members().isEmpty(),
        cluster::sinceCoordinatorChanged);
  }
}
