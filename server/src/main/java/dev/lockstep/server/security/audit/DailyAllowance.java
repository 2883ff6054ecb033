package dev.lockstep.server.security.audit;

import java.time.InstantSource;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.Map;

/**
 * Shares out the bytes that one day's changes may take. A caller may go on while it has used less
 * than is left, so a flood takes at most half, and leaves the rest to those that need little.
 */
final class DailyAllowance {
  private final long dailyBytes;
  private final InstantSource clock;
  private final Map<String, Long> byCaller = new HashMap<>();
  private LocalDate day;
  private long used;

  DailyAllowance(long dailyBytes, long usedToday, InstantSource clock) {
    this.dailyBytes = dailyBytes;
    this.clock = clock;
    day = today(clock);
    used = usedToday;
  }

  static LocalDate today(InstantSource clock) {
    return LocalDate.ofInstant(clock.instant(), ZoneOffset.UTC);
  }

  synchronized boolean hasRoomFor(String caller) {
    long left = dailyBytes - usedToday();
    return byCaller.getOrDefault(caller, 0L) < left;
  }

  /** A negative amount gives back what was charged for a change that has failed. */
  synchronized void charge(String caller, long bytes) {
    used = Math.max(0, usedToday() + bytes);
    byCaller.merge(caller, bytes, Long::sum);
    byCaller.computeIfPresent(caller, (name, total) -> total > 0 ? total : null);
  }

  private synchronized long usedToday() {
    LocalDate today = today(clock);
    if (!today.equals(day)) {
      day = today;
      // A day's last line may overdraw it, which over a month would push out the oldest file.
      used = Math.max(0, used - dailyBytes);
      byCaller.clear();
    }
    return used;
  }
}
