package dev.lockstep.lab.history;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** What a topic may remove by itself. */
public record CleanupPolicy(boolean compacted, Optional<Duration> retention) {
  public static final CleanupPolicy KEEP_ALL = new CleanupPolicy(false, Optional.empty());
  public static final CleanupPolicy COMPACT = new CleanupPolicy(true, Optional.empty());

  public static CleanupPolicy keepFor(Duration retention) {
    return new CleanupPolicy(false, Optional.of(retention));
  }

  /** Both systems know these by the same names. The timers are short, so that they run out. */
  public Map<String, String> settings() {
    var settings = new TreeMap<String, String>();
    if (compacted) {
      settings.put("cleanup.policy", "compact");
      settings.put("delete.retention.ms", "1000");
      settings.put("max.compaction.lag.ms", "500");
    }
    retention.ifPresent(time -> settings.put("retention.ms", Long.toString(time.toMillis())));
    return settings;
  }
}
