package dev.lockstep.lab.limits;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.admin.GroupOverview;
import dev.lockstep.wire.Coordination;
import java.util.List;
import org.apache.kafka.common.protocol.Errors;

/**
 * The most offsets and metadata in every coordinator at once, all of which each node has on its
 * heap. The names are short, since a coordinator keeps each only once.
 */
final class FullCoordinatorsLimit implements Limit {

  private static final int OFFSETS = Coordination.MAX_OFFSETS_PER_COORDINATOR;
  private static final int HEAP_MIB = 768;
  private static final int PARTITIONS = 2048;
  private static final int GROUPS = OFFSETS / PARTITIONS;
  private static final String METADATA =
      "m".repeat(Coordination.MAX_METADATA_BYTES_PER_COORDINATOR / OFFSETS);

  private final LimitCluster cluster;
  private final ListMultimap<Integer, String> groups = ArrayListMultimap.create();
  private List<Position> partitions = List.of();

  FullCoordinatorsLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    // Offsets in a compacted topic cost the most, since they are watched for missed deletes.
    var topic = Topics.creation("full", PARTITIONS, 1).putSettings("cleanup.policy", "compact");
    var created = cluster.grpc.call(AdminGrpc.getCreateTopicMethod(), topic.build());
    partitions = Topics.partitionsOf(List.of(created.getTopic()));
    for (int number = 0; groups.size() < Coordination.COORDINATORS * GROUPS; number++) {
      List<String> ofCoordinator = groups.get(LimitCluster.partitionOf("g" + number));
      if (ofCoordinator.size() < GROUPS) {
        ofCoordinator.add("g" + number);
      }
    }
    commit(GROUPS, 0);
  }

  /** The first group of each coordinator commits again. */
  @Override
  public void write(int round) {
    commit(1, round);
  }

  private void commit(int groupsOfEach, int offset) {
    Parallel.forEach(
        Coordination.COORDINATORS,
        coordinator ->
            groups
                .get(coordinator)
                .subList(0, groupsOfEach)
                .forEach(
                    group ->
                        KafkaOffsets.commit(
                            cluster, KafkaOffsets.commitOf(group, partitions, offset, METADATA))));
  }

  private List<String> firstOfEach() {
    return groups.keySet().stream().map(coordinator -> groups.get(coordinator).get(0)).toList();
  }

  @Override
  public void exceed() {
    List<Position> further = List.of(Topics.partition(cluster.wide.spare(), 0));
    for (String group : firstOfEach()) {
      cluster.kafka.expectRefusal(
          group,
          KafkaOffsets.commitOf(group, further, 0, ""),
          KafkaOffsets.COMMIT_VERSION,
          Errors.INVALID_COMMIT_OFFSET_SIZE);
    }
  }

  @Override
  public void verify() {
    Parallel.forEach(
        firstOfEach(), group -> KafkaOffsets.expectCommitted(cluster, group, PARTITIONS, METADATA));
    Checks.expectCount(
        cluster.admin().groups().list().stream().mapToLong(GroupOverview::partitions).sum(),
        (long) Coordination.COORDINATORS * OFFSETS,
        "offsets in all");
    // One got them by commits, and the other from its disk.
    Checks.expectHeapBelow(HEAP_MIB, cluster, LimitCluster.SURVIVOR);
    Checks.expectHeapBelow(HEAP_MIB, cluster, LimitCluster.VICTIM);
  }
}
