package dev.lockstep.statemachine.groups;

import dev.lockstep.internal.state.GroupRow;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Groups whose offsets fell behind retention, kept so that one that returns learns of it. */
final class ExpiredGroups {
  /** Replicas must agree on it. Each group counts once for each of its topics. */
  private static final int MAX_TOPICS = 16_384;

  private static final Comparator<GroupRow> OLDEST_FIRST =
      Comparator.comparingLong(GroupRow::getUsedMs).thenComparing(GroupRow::getName);

  private final Map<String, GroupRow> rows = new HashMap<>();
  private int topics;

  Optional<GroupRow> find(String name) {
    return Optional.ofNullable(rows.get(name));
  }

  void add(GroupRow row) {
    rows.put(row.getName(), row);
    topics += row.getInitialShapesCount();
  }

  void remove(String name) {
    GroupRow row = rows.remove(name);
    if (row != null) {
      topics -= row.getInitialShapesCount();
    }
  }

  /** Forgets those that have been idle longest until the rest fit, and returns their names. */
  List<String> trim() {
    var forgotten = new ArrayList<String>();
    while (topics > MAX_TOPICS) {
      String oldest = Collections.min(rows.values(), OLDEST_FIRST).getName();
      remove(oldest);
      forgotten.add(oldest);
    }
    return forgotten;
  }
}
