package dev.lockstep.server.cluster;

import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.Collection;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** A Raft group of the cluster, whether or not this node is in it. */
public interface RaftGroup {
  long id();

  /** For messages. */
  String name();

  /** Member ids, the preferred leader first. */
  List<String> members();

  static boolean hasQuorum(List<String> voters, Predicate<String> counts) {
    return 2 * voters.stream().filter(counts).count() > voters.size();
  }

  static String names(Collection<String> members) {
    return members.stream().map(MemberIds::nameOf).sorted().collect(Collectors.joining(", "));
  }
}
