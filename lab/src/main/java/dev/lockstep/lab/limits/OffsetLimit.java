package dev.lockstep.lab.limits;

import com.google.common.collect.Lists;
import dev.lockstep.api.v1.Position;
import dev.lockstep.lab.support.Background;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.kafka.common.protocol.Errors;

/** A limit on committed offsets. In each round the first group commits all its offsets again. */
final class OffsetLimit implements Limit {
  /** With the longest names and metadata, so many fit a commit. */
  private static final int PER_COMMIT = 256;

  private final LimitCluster cluster;
  private final Supplier<List<String>> groups;
  private final Function<WideTopics, List<Position>> partitions;
  private final String metadata;

  private OffsetLimit(
      LimitCluster cluster,
      Supplier<List<String>> groups,
      Function<WideTopics, List<Position>> partitions,
      String metadata) {
    this.cluster = cluster;
    this.groups = groups;
    this.partitions = partitions;
    this.metadata = metadata;
  }

  /** No other limit has offsets in its coordinator. */
  static Limit count(LimitCluster cluster) {
    int groups = Coordination.MAX_OFFSETS_PER_COORDINATOR / Coordination.KIP_848_GROUP.partitions();
    return new OffsetLimit(
        cluster,
        () ->
            IntStream.range(0, groups)
                .mapToObj(number -> cluster.nameAt(0, "offsets" + number))
                .toList(),
        WideTopics::mostPartitions,
        "");
  }

  static Limit metadata(LimitCluster cluster) {
    int bytes = Coordination.MAX_OFFSET_METADATA_BYTES;
    return new OffsetLimit(
        cluster,
        () -> List.of(cluster.nameAt(1, "metadata")),
        wide ->
            wide.mostPartitions()
                .subList(0, Coordination.MAX_METADATA_BYTES_PER_COORDINATOR / bytes),
        "m".repeat(bytes));
  }

  static Limit topics(LimitCluster cluster) {
    return new OffsetLimit(
        cluster,
        () -> List.of(cluster.nameAt(3, "topics")),
        wide -> Topics.partitionsOf(wide.small(Coordination.MAX_TOPICS_READ_PER_GROUP)),
        "");
  }

  @Override
  public void reach() {
    commit(groups.get(), ROUNDS);
  }

  @Override
  public void write(int round) {
    commit(groups.get().subList(0, 1), round);
  }

  private void commit(List<String> ofGroups, int offset) {
    List<List<Position>> commits = Lists.partition(partitions.apply(cluster.wide), PER_COMMIT);
    Background.forEach(
        "group",
        ofGroups,
        group ->
            commits.forEach(
                some ->
                    KafkaOffsets.commit(
                        cluster, KafkaOffsets.commitOf(group, some, offset, metadata))));
  }

  @Override
  public void exceed() {
    expectRefusal(metadata.isEmpty() ? "" : "m", Errors.INVALID_COMMIT_OFFSET_SIZE);
    if (!metadata.isEmpty()) {
      expectRefusal(metadata + "m", Errors.OFFSET_METADATA_TOO_LARGE);
    }
  }

  private void expectRefusal(String withMetadata, Errors error) {
    String group = groups.get().get(0);
    var request =
        KafkaOffsets.commitOf(
            group, List.of(Topics.partition(cluster.wide.spare(), 0)), 0, withMetadata);
    cluster.kafka.expectRefusal(group, request, KafkaOffsets.COMMIT_VERSION, error);
  }

  @Override
  public void verify() {
    int count = partitions.apply(cluster.wide).size();
    groups.get().forEach(group -> KafkaOffsets.expectCommitted(cluster, group, count, metadata));
    Checks.expectCount(
        cluster.admin().groups().describe(groups.get().get(0)).partitions().stream()
            .filter(each -> each.offset().isPresent())
            .count(),
        count,
        "offsets in the description");
  }
}
