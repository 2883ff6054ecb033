package dev.lockstep.lab.limits;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.lab.driver.Cluster;
import java.util.HashSet;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A limit on what is open or in flight at a node. Nothing of that outlasts a death, so it is
 * reached and exceeded three times: before, at a survivor, and at the node that was restarted.
 */
final class LoadLimit implements Limit {
  private final LimitCluster cluster;
  private final Consumer<Target> load;
  private final String topic = "load-" + UUID.randomUUID();
  private final SetMultimap<Position, Long> acknowledged = HashMultimap.create();

  private LoadLimit(LimitCluster cluster, Consumer<Target> load) {
    this.cluster = cluster;
    this.load = load;
  }

  /** The load brings the node to the limit, and checks what it does with more. */
  static Function<LimitCluster, Limit> of(Consumer<Target> load) {
    return cluster -> new LoadLimit(cluster, load);
  }

  @Override
  public void reach() {
    cluster.topics.create(topic, Cluster.NODES.size(), 3);
  }

  /** Once the load has gone, a caller that took part in it must be served again. */
  @Override
  public void write(int round) {
    String node = cluster.grpc.liveNode();
    Position partition = cluster.topics.ledBy(node, topic);
    try (var target = new Target(cluster, node, partition)) {
      load.accept(target);
      target.release();
      var unused = cluster.grpc.retried(() -> target.write(target.channelOf(0)));
      acknowledged.putAll(partition, target.acknowledged());
    }
  }

  @Override
  public void exceed() {}

  @Override
  public void verify() {
    write(ROUNDS + 1);
    acknowledged
        .asMap()
        .forEach(
            (partition, offsets) ->
                Checks.expect(
                    smallRecordsIn(partition).containsAll(offsets), "every acknowledged record"));
  }

  /** It reads all of the restarted node's replica. */
  private Set<Long> smallRecordsIn(Position partition) {
    var offsets = new HashSet<Long>();
    long end = cluster.topics.endOf(partition);
    for (long next = 0; next < end; ) {
      for (Record record : cluster.topics.readRestarted(partition, next)) {
        if (record.getValue().size() == 1) {
          offsets.add(record.getOffset());
        }
        next = record.getOffset() + 1;
      }
    }
    return offsets;
  }
}
