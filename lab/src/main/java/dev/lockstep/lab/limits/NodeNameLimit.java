package dev.lockstep.lab.limits;

import com.google.common.base.Suppliers;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.wire.Limits;
import java.util.function.Supplier;

/** A node with the longest name, in a rack of the same name. It dies too, in the last round. */
final class NodeNameLimit implements Limit {

  static final String NAME = Sizes.name("longest", 63);

  private final LimitCluster cluster;
  private final Supplier<NumberedRecords> records;

  NodeNameLimit(LimitCluster cluster) {
    this.cluster = cluster;
    records = Suppliers.memoize(() -> NumberedRecords.at(NAME, cluster, NAME, 100));
  }

  @Override
  public void reach() {
    cluster.topics.create(NAME, Limits.MAX_REPLICAS, Limits.MAX_REPLICAS);
    Checks.expectCount(records.get().partitions.size(), 1, "partition that prefers the node");
    cluster.admin().transferLeader(records.get().partitions.get(0), NAME);
  }

  @Override
  public void write(int round) {
    records.get().append(1);
    if (round == ROUNDS) {
      NodeProcess node = cluster.testbed.process(NAME);
      node.kill();
      records.get().append(1);
      node.start();
    }
  }

  @Override
  public void exceed() {
    String refusal = cluster.refusalOfStart("--id=" + NAME + "x");
    Checks.expectRefusal(() -> refusal, "1 to " + NAME.length());
  }

  @Override
  public void verify() {
    records.get().expectAllAt(NAME);
  }
}
