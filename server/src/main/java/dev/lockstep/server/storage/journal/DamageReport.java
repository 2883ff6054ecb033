package dev.lockstep.server.storage.journal;

import com.google.common.collect.Iterables;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The damage that recovery could read past. */
final class DamageReport {
  /** A failing disk can damage thousands of sync batches, which must not flood the log. */
  static final int MAX_BATCHES_NAMED = 20;

  private static final int MAX_GROUPS_NAMED = 20;

  private final Set<Long> groups = new HashSet<>();
  private final List<String> named = new ArrayList<>();
  private long batches;

  void addSyncBatch(Path segment, SyncBatchContents batch) {
    groups.addAll(batch.damagedGroups());
    if (++batches <= MAX_BATCHES_NAMED) {
      named.add(
          "The sync batch at byte %s of %s is damaged: %s"
              .formatted(
                  Location.offsetOf(batch.header().address()),
                  segment,
                  describeLoss(batch.damagedGroups())));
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
    if (batches > named.size()) {
      warnings.add((batches - named.size()) + " more sync batches of the journal are damaged");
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
