package dev.lockstep.server.membership;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How fast each new replica on this node is being fetched. */
final class CopyRates {
  private static final Duration WINDOW = Duration.ofSeconds(10);

  /** Longer than between two ranges, when several transfers share the lowest throttle. */
  private static final Duration STALLED_AFTER = Duration.ofMinutes(3);

  /** What comes before the first range says nothing of the rate. */
  private static final long MIN_BYTES = 1 << 20;

  private record Sample(long nanos, long bytes) {}

  /** By group, the times at which its count changed: those in the window, and at least two. */
  private final Map<Long, List<Sample>> samples = new HashMap<>();

  synchronized void sample(Map<Long, Long> fetchedByGroup, long nowNanos) {
    samples.keySet().retainAll(fetchedByGroup.keySet());
    fetchedByGroup.forEach(
        (group, bytes) -> {
          if (bytes < MIN_BYTES) {
            samples.remove(group);
          } else {
            add(
                samples.computeIfAbsent(group, first -> new ArrayList<>()),
                new Sample(nowNanos, bytes));
          }
        });
  }

  private static void add(List<Sample> changes, Sample sample) {
    if (changes.isEmpty() || changes.get(changes.size() - 1).bytes() < sample.bytes()) {
      changes.add(sample);
      while (changes.size() > 2 && sample.nanos() - changes.get(1).nanos() > WINDOW.toNanos()) {
        changes.remove(0);
      }
    }
  }

  /** Bytes arrive a range at a time, so the rate falls only once the next one is overdue. */
  synchronized long bytesPerSecond(long group, long nowNanos) {
    List<Sample> changes = samples.getOrDefault(group, List.of());
    if (changes.size() < 2) {
      return 0;
    }
    Sample first = changes.get(0);
    Sample last = changes.get(changes.size() - 1);
    if (nowNanos - last.nanos() > STALLED_AFTER.toNanos()) {
      return 0;
    }
    long gap = last.nanos() - changes.get(changes.size() - 2).nanos();
    long overdue = Math.max(0, nowNanos - last.nanos() - gap);
    return (long) ((last.bytes() - first.bytes()) * 1e9 / (last.nanos() - first.nanos() + overdue));
  }
}
