package dev.lockstep.server.cluster;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Why compaction is stalled in partitions that this node leads, for status reports. */
public final class CompactionStalls {
  private final Map<Long, Set<String>> unacknowledged = new ConcurrentHashMap<>();
  private final Map<Long, String> failures = new ConcurrentHashMap<>();

  public void noteUnacknowledged(long group, Set<String> members) {
    unacknowledged.put(group, Set.copyOf(members));
  }

  /** Returns whether it differs from the last one. */
  public boolean noteFailure(long group, String failure) {
    return !failure.equals(failures.put(group, failure));
  }

  public void clear(long group) {
    unacknowledged.remove(group);
    failures.remove(group);
  }

  Set<String> unacknowledged(long group) {
    return unacknowledged.getOrDefault(group, Set.of());
  }

  String failure(long group) {
    return failures.getOrDefault(group, "");
  }
}
