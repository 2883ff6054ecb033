package dev.lockstep.statemachine.groups;

import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import dev.lockstep.internal.state.ClassicMember;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Chooses among the protocols, such as assignors, that the members of a classic group offer. */
final class ClassicProtocols {
  private ClassicProtocols() {}

  /** Each member votes for the first of its protocols that all have. The oldest breaks a tie. */
  static String vote(List<ClassicMember> all) {
    Set<String> common = commonProtocols(all);
    Multiset<String> votes = LinkedHashMultiset.create();
    all.forEach(member -> votes.add(Iterables.find(namesOf(member), common::contains)));
    return Collections.max(votes.elementSet(), Comparator.comparingInt(votes::count));
  }

  private static Set<String> commonProtocols(List<ClassicMember> all) {
    var common = new HashSet<>(namesOf(all.get(0)));
    all.forEach(member -> common.retainAll(new HashSet<>(namesOf(member))));
    return common;
  }

  static List<String> namesOf(ClassicMember member) {
    return Lists.transform(member.getProtocolsList(), ClassicMember.Protocol::getName);
  }
}
