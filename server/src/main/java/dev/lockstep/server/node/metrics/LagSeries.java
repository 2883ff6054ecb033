package dev.lockstep.server.node.metrics;

import static io.prometheus.metrics.model.snapshots.Unit.millisToSeconds;

import dev.lockstep.api.v1.DescribeGroupResponse;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.PriorityQueue;
import java.util.concurrent.TimeUnit;

/** The worst so many lags of one level: of groups, of their topics, or of their partitions. */
final class LagSeries {
  /** Records that have waited for minutes are worse than more records that are about to be read. */
  private static final Comparator<Lag> BEST_FIRST =
      Comparator.comparing(Lag::urgent)
          .thenComparingLong(lag -> TimeUnit.MILLISECONDS.toMinutes(lag.millis().orElse(0)))
          .thenComparingLong(lag -> lag.records().orElse(0))
          .thenComparing(Lag::scope, Comparator.reverseOrder())
          .thenComparingInt(lag -> -lag.partition().orElse(0));

  private final int limit;
  private final PriorityQueue<Lag> kept = new PriorityQueue<>(BEST_FIRST);
  private long omitted;

  /**
   * An unknown value is empty, and gets no series.
   *
   * @param partition apart from the other labels, since making those of every offset takes seconds
   * @param urgent whether to keep it before any that is not
   */
  record Lag(
      Labels scope,
      OptionalInt partition,
      OptionalLong records,
      OptionalLong millis,
      boolean urgent) {
    /** The sum of the partitions' records, and the longest of their times. */
    static Lag of(Labels labels, Collection<DescribeGroupResponse.Partition> partitions) {
      return new Lag(
          labels,
          OptionalInt.empty(),
          partitions.stream().allMatch(each -> each.hasLag())
              ? OptionalLong.of(partitions.stream().mapToLong(each -> each.getLag()).sum())
              : OptionalLong.empty(),
          partitions.stream().allMatch(each -> each.hasLagMs())
              ? OptionalLong.of(
                  partitions.stream().mapToLong(each -> each.getLagMs()).max().orElse(0))
              : OptionalLong.empty(),
          partitions.stream().anyMatch(Lag::isUrgent));
    }

    static Lag ofPartition(Labels topic, DescribeGroupResponse.Partition partition) {
      return new Lag(
          topic,
          OptionalInt.of(partition.getPartition()),
          partition.hasLag() ? OptionalLong.of(partition.getLag()) : OptionalLong.empty(),
          partition.hasLagMs() ? OptionalLong.of(partition.getLagMs()) : OptionalLong.empty(),
          isUrgent(partition));
    }

    private static boolean isUrgent(DescribeGroupResponse.Partition partition) {
      return partition.getMissedDelete() || !partition.hasLag();
    }

    Labels labels() {
      return partition.isEmpty()
          ? scope
          : scope.add("partition", Integer.toString(partition.getAsInt()));
    }
  }

  LagSeries(int limit) {
    this.limit = limit;
  }

  /** Returns the one that is left out to make room, if any. */
  Optional<Lag> offer(Lag lag) {
    if (kept.size() < limit) {
      kept.add(lag);
      return Optional.empty();
    }
    omitted++;
    if (kept.isEmpty() || BEST_FIRST.compare(lag, kept.element()) <= 0) {
      return Optional.of(lag);
    }
    kept.add(lag);
    return Optional.of(kept.remove());
  }

  long omitted() {
    return omitted;
  }

  /** Adds the gauge of that name in offsets, and another in seconds. */
  void addTo(Gauges gauges, String name, String scope) {
    var records = new HashMap<Labels, Long>();
    var seconds = new HashMap<Labels, Double>();
    for (Lag lag : kept) {
      lag.records().ifPresent(count -> records.put(lag.labels(), count));
      lag.millis().ifPresent(millis -> seconds.put(lag.labels(), millisToSeconds(millis)));
    }
    gauges.add(
        name, "Offsets that a consumer group has yet to commit, in %s.".formatted(scope), records);
    gauges.add(
        name + "_seconds",
        "The age of a consumer group's oldest unconsumed record in %s.".formatted(scope),
        seconds);
  }
}
