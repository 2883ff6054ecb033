package dev.lockstep.lab.check;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Sets;
import dev.lockstep.lab.history.BankEvent.Consumed;
import dev.lockstep.lab.history.BankEvent.GroupOffset;
import dev.lockstep.lab.history.BankEvent.Input;
import dev.lockstep.lab.history.BankEvent.Ownership;
import dev.lockstep.lab.history.History;
import java.util.List;
import java.util.Set;

/** Whether each partition had one owner, and a consumer group went forward through all of it. */
final class GroupChecks {
  private GroupChecks() {}

  static void twoOwners(History history, Findings found) {
    for (Ownership one : history.all(Ownership.class)) {
      history.all(Ownership.class).stream()
          .filter(other -> overlap(one, other))
          .forEach(other -> found.add("%s overlaps %s.", one, other));
    }
  }

  /** True for only one order of a pair. */
  private static boolean overlap(Ownership one, Ownership other) {
    return one.group().equals(other.group())
        && one.partition().equals(other.partition())
        && one.member().compareTo(other.member()) < 0
        && one.from() < other.to()
        && other.from() < one.to();
  }

  static void offsetsMovingBack(History history, Findings found) {
    var offsets =
        Multimaps.index(history.all(GroupOffset.class), o -> List.of(o.group(), o.partition()));
    for (GroupOffset later : Iterables.filter(offsets.values(), GroupOffset::fetched)) {
      offsets.get(List.of(later.group(), later.partition())).stream()
          .filter(earlier -> earlier.to() < later.from() && earlier.offset() > later.offset())
          .findFirst()
          .ifPresent(earlier -> found.add("%s came after %s.", later, earlier));
    }
  }

  static void skipped(History history, Findings found) {
    var consumed = Set.copyOf(Lists.transform(history.all(Consumed.class), Consumed::transfer));
    for (Input input : history.all(Input.class)) {
      Sets.difference(input.transfers(), consumed)
          .forEach(id -> found.add("No member was given transfer %s.", id));
    }
  }
}
