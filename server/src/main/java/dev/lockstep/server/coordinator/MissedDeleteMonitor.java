package dev.lockstep.server.coordinator;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Lists;
import com.google.common.collect.Table;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.NotePurges;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.statemachine.groups.KafkaOffsets;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.TopicSetting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Marks the offsets of Kafka groups that a purge of tombstones has passed. The clients cannot be
 * told, so the operator is.
 */
final class MissedDeleteMonitor {
  private record Watched(ActiveCoordinator coordinator, OffsetRow row, Partition partition) {}

  private final MetadataCache metadataCache;
  private final ConsumerLag lags;
  private final TokenBucket passes = new TokenBucket(1, Duration.ofSeconds(2));
  private final AtomicBoolean busy = new AtomicBoolean();

  MissedDeleteMonitor(MetadataCache metadataCache, ConsumerLag lags) {
    this.metadataCache = metadataCache;
    this.lags = lags;
  }

  void review(List<ActiveCoordinator> coordinators) {
    if (busy.get() || !passes.tryTake()) {
      return;
    }
    ClusterMetadata metadata = metadataCache.current();
    var watched = new ArrayList<Watched>();
    for (ActiveCoordinator coordinator : coordinators) {
      for (OffsetRow row : coordinator.state().committedOffsets()) {
        Position at = row.getPosition();
        if (row.hasKafka()
            && !row.getKafka().getMissedDelete()
            && ConsumerLag.isLive(at, metadata)) {
          TopicRecord topic = metadata.topic(at.getTopic(), "");
          if (TopicSetting.compacts(topic) && at.getPartition() < topic.getPartitionsCount()) {
            watched.add(new Watched(coordinator, row, new Partition(topic, at.getPartition())));
          }
        }
      }
    }
    if (!watched.isEmpty()) {
      busy.set(true);
      // If it fails, the next pass finds the same.
      Futures.onDone(
          lags.survey(Lists.transform(watched, Watched::partition))
              .thenAccept(report -> note(watched, report)),
          (done, failure) -> busy.set(false));
    }
  }

  private static void note(List<Watched> watched, ClusterReport report) {
    Table<ActiveCoordinator, String, NotePurges.Builder> notes = HashBasedTable.create();
    for (Watched each : watched) {
      report
          .bestInformed(each.partition())
          .map(log -> each.row().getPosition().toBuilder().setCursor(log.getCursor()).build())
          .filter(seen -> KafkaOffsets.isNews(each.row(), seen))
          .ifPresent(
              seen ->
                  notes
                      .row(each.coordinator())
                      .computeIfAbsent(each.row().getGroup(), NotePurges.newBuilder()::setGroup)
                      .addPositions(seen));
    }
    for (ActiveCoordinator coordinator : notes.rowKeySet()) {
      for (NotePurges.Builder note : notes.row(coordinator).values()) {
        var unused = coordinator.commit(Coordinate.newBuilder().setNotePurges(note));
      }
    }
  }
}
