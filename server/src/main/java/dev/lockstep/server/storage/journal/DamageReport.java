package dev.lockstep.server.storage.journal;

import com.google.common.collect.Iterables;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The damage that recovery could read past. */
final class DamageReport {
  /** A failing disk can damage thousands of rounds, which must not flood the log. */
  static final int MAX_ROUNDS_NAMED = 20;

  private static final int MAX_GROUPS_NAMED = 20;

  private final Set<Long> groups = new HashSet<>();
  private final List<String> named = new ArrayList<>();
  private long rounds;

  void addRound(Path segment, SyncBatchContents round) {
    groups.addAll(round.damagedGroups());
    if (++rounds <= MAX_ROUNDS_NAMED) {
      named.add(
          "The round at byte %s of %s is damaged: %s"
              .formatted(
                  Location.offsetOf(round.header().address()),
                  segment,
                  describeLoss(round.damagedGroups())));
    }
  }

  /** For a group that lost data to damage in a segment that is no longer replayed. */
  void addGroup(long group) {
    groups.add(group);
  }

  Set<Long> groups() {
    return Set.copyOf(groups);
  }

  List<String> warnings() {
    var warnings = new ArrayList<>(named);
    if (rounds > named.size()) {
      warnings.add((rounds - named.size()) + " more rounds of the journal are damaged");
    }
    return warnings;
  }

  private static String describeLoss(Set<Long> damaged) {
    return damaged.isEmpty()
        ? "nothing is lost"
        : "entries are unreadable in groups %s (%s in all)"
            .formatted(Iterables.limit(damaged, MAX_GROUPS_NAMED), damaged.size());
  }
}
