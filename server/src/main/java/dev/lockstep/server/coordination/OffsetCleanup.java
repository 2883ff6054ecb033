package dev.lockstep.server.coordination;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Iterables;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Sweep;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.server.cluster.Catalog;
import dev.lockstep.server.flow.Futures;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Has the offsets of deleted topics removed. No others go, however long a group is idle. */
final class OffsetCleanup {
  /** For what a change of leader or a late commit has left. */
  private static final Duration INTERVAL = Duration.ofMinutes(1);

  private static final int MAX_TOPICS_PER_SWEEP = 1024;

  private final Catalog catalog;
  private final Stopwatch sinceLast = Stopwatch.createStarted();
  private long deletions;

  OffsetCleanup(Catalog catalog) {
    this.catalog = catalog;
  }

  /** For one thread. It looks at every offset, but only after a deletion or an interval. */
  void review(List<Tenure> tenures) {
    ClusterMetadata metadata = catalog.current();
    long deletionsBefore = deletions;
    deletions = metadata.lastTopicSerial() - metadata.topics().size();
    if (deletions != deletionsBefore || sinceLast.elapsed().compareTo(INTERVAL) >= 0) {
      sinceLast.reset().start();
      tenures.forEach(this::clean);
    }
  }

  private void clean(Tenure tenure) {
    Set<String> missing = topicIds(tenure.replica().partitionLog().orElseThrow().coordinator());
    removeLive(missing);
    if (missing.isEmpty()) {
      return;
    }
    // Older metadata also lacks the topics that are new.
    Futures.onDone(
        catalog
            .catchUp()
            .thenRun(
                () -> {
                  if (removeLive(missing) && !missing.isEmpty()) {
                    var sweep =
                        Sweep.newBuilder()
                            .addAllDeletedTopicIds(Iterables.limit(missing, MAX_TOPICS_PER_SWEEP));
                    var unused = tenure.commit(Coordinate.newBuilder().setSweep(sweep));
                  }
                }),
        (done, triedAgainLater) -> {});
  }

  /** Returns false if the node's copy of the metadata is closed, and so names no topic. */
  private boolean removeLive(Set<String> topicIds) {
    ClusterMetadata metadata = catalog.current();
    metadata.topics().values().stream().map(TopicRecord::getId).forEach(topicIds::remove);
    return !metadata.topics().isEmpty();
  }

  private static Set<String> topicIds(Coordinator state) {
    var ids = new HashSet<String>();
    state.groups().stream()
        .flatMap(row -> state.group(row.getName()).stream())
        .forEach(
            group -> {
              group.row().getInitialShapesList().stream().map(TopicShape::getId).forEach(ids::add);
              group.offsets().forEach(row -> ids.add(row.getPosition().getTopicId()));
            });
    return ids;
  }
}
