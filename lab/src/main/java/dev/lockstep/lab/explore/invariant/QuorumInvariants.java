package dev.lockstep.lab.explore.invariant;

import com.google.common.collect.Sets;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.invariant.Invariant.Reporter;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * A quorum is in force if it could elect a leader: it is a quorum of some member's latest
 * configuration, and none in it has a more up-to-date log than that member.
 */
final class QuorumInvariants {
  private QuorumInvariants() {}

  static boolean isQuorum(Membership voters, Predicate<String> counts) {
    return isMajority(voters.getVotersList(), counts)
        && (voters.getOldVotersCount() == 0 || isMajority(voters.getOldVotersList(), counts));
  }

  private static boolean isMajority(List<String> members, Predicate<String> counts) {
    return 2 * members.stream().filter(counts).count() > members.size();
  }

  static void disjoint(Event event, RaftModel model, Reporter found) {
    if (event instanceof Event.Synced synced) {
      var groups = synced.changes().stream().map(change -> model.group(change.group())).distinct();
      groups.forEach(group -> disjoint(group, inForce(group, model), found));
    }
  }

  private static void disjoint(GroupModel group, Set<Set<String>> quorums, Reporter found) {
    for (Set<String> one : quorums) {
      for (Set<String> other : Sets.filter(quorums, any -> Collections.disjoint(one, any))) {
        String first = String.join(" and ", nodes(one));
        String second = String.join(" and ", nodes(other));
        found.report(
            "%s could elect a leader of %s, and so could %s.".formatted(first, group.name, second),
            nodes(one));
      }
    }
  }

  private static Set<Set<String>> inForce(GroupModel group, RaftModel model) {
    var quorums = new LinkedHashSet<Set<String>>();
    for (String candidate : group.logs.keySet()) {
      StoredLog log = group.logOf(candidate);
      Set<String> supporters =
          Sets.filter(
              group.logs.keySet(),
              voter ->
                  !model.hasLostDisk(voter)
                      && group.logOf(voter).last().compareTo(log.last()) <= 0);
      for (Membership voters : group.latestConfigurationOf(log).stream().toList()) {
        Sets.powerSet(supporters).stream()
            .filter(some -> some.contains(candidate) && isQuorum(voters, some::contains))
            .forEach(quorums::add);
      }
    }
    return quorums;
  }

  private static Set<String> nodes(Set<String> members) {
    return members.stream().map(MemberIds::nameOf).collect(Collectors.toCollection(TreeSet::new));
  }
}
