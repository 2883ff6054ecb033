package dev.lockstep.server.cluster;

import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.List;
import java.util.stream.Collectors;

/** A Raft group of the cluster, whether or not this node is in it. */
public interface RaftGroup {
  long id();

  /** For messages. */
  String name();

  /** Member ids, the preferred leader first. */
  List<String> members();

  static String names(List<String> members) {
    return members.stream().map(MemberIds::nameOf).sorted().collect(Collectors.joining(", "));
  }
}
