package dev.lockstep.server.membership;

import dev.lockstep.internal.state.StartMove;
import dev.lockstep.server.cluster.Partition;
import java.util.List;

/** A partition, and what its replicas are to become. */
record PlannedMove(Partition partition, List<String> target) {
  /** The newcomer takes the leaver's place in the order, and so may become the preferred leader. */
  static PlannedMove swap(Partition partition, String from, String to) {
    return new PlannedMove(
        partition,
        partition.members().stream().map(member -> member.equals(from) ? to : member).toList());
  }

  StartMove.Builder toCommand() {
    return StartMove.newBuilder().setPlacement(partition.reference()).addAllTarget(target);
  }
}
