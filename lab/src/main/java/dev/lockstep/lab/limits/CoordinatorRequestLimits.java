package dev.lockstep.lab.limits;

import com.google.common.base.Suppliers;
import dev.lockstep.api.v1.Position;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.function.Supplier;
import org.apache.kafka.common.protocol.Errors;

/**
 * The bytes of a commit and of a sync. They count as a node stores them, so each is reached to
 * within 132 bytes for an offset, or 2 KiB for a member.
 */
final class CoordinatorRequestLimits implements Limit {

  private static final int BYTES = 2 << 20;
  private static final String METADATA = "m".repeat(Coordination.MAX_OFFSET_METADATA_BYTES);
  private static final int FITTING = BYTES / (METADATA.length() + 132);

  private final LimitCluster cluster;
  private final Supplier<ClassicMembers> member;
  private List<Position> partitions = List.of();
  private String group = "";

  CoordinatorRequestLimits(LimitCluster cluster) {
    this.cluster = cluster;
    member =
        Suppliers.memoize(
            () -> new ClassicMembers(cluster, cluster.nameAt(1, "sync"), 1, 1, BYTES - (2 << 10)));
  }

  @Override
  public void reach() {
    partitions =
        Topics.partitionsOf(List.of(cluster.topics.create("commit", BYTES / METADATA.length(), 3)));
    group = cluster.nameAt(1, "commit");
  }

  @Override
  public void write(int round) {
    KafkaOffsets.commit(
        cluster, KafkaOffsets.commitOf(group, partitions.subList(0, FITTING), round, METADATA));
    member.get().rebalance(round);
  }

  @Override
  public void exceed() {
    cluster.kafka.expectRefusal(
        group,
        KafkaOffsets.commitOf(group, partitions, 0, METADATA),
        KafkaOffsets.COMMIT_VERSION,
        Errors.INVALID_COMMIT_OFFSET_SIZE);
    member.get().expectRefusalToAssign(BYTES);
  }

  @Override
  public void verify() {
    KafkaOffsets.expectCommitted(cluster, group, FITTING, METADATA);
    member.get().verify(ClassicMembers.describe(cluster, List.of(member.get().group)).get(0));
  }
}
