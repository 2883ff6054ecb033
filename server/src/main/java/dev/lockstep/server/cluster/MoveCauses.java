package dev.lockstep.server.cluster;

import dev.lockstep.api.v1.MoveCause;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.util.List;

/** Why a partition is moving. It follows from the metadata, and so changes if a node returns. */
public final class MoveCauses {
  private MoveCauses() {}

  public static MoveCause of(Partition moving, ClusterMetadata metadata) {
    return moving.placement().getRequested()
        ? MoveCause.MOVE_CAUSE_REQUESTED
        : byEffect(moving, metadata);
  }

  /** The cause that the move would have if no operator had asked for it. */
  public static MoveCause byEffect(Partition moving, ClusterMetadata metadata) {
    List<String> target = moving.placement().getTargetList();
    List<Standing> leavers =
        moving.members().stream()
            .filter(id -> !target.contains(id))
            .map(metadata::standingOf)
            .toList();
    if (leavers.contains(Standing.DRAINING)) {
      return MoveCause.MOVE_CAUSE_DECOMMISSION;
    } else if (target.size() > moving.members().size()
        || moving.members().stream().map(metadata::standingOf).anyMatch(Standing.GONE::equals)
        || !leavers.stream().allMatch(Standing.ACTIVE::equals)) {
      return MoveCause.MOVE_CAUSE_REPAIR;
    }
    return target.size() < moving.members().size()
        ? MoveCause.MOVE_CAUSE_SURPLUS
        : MoveCause.MOVE_CAUSE_BALANCE;
  }

  /** Whether the partition has all that it needs without the move. */
  public static boolean isOptional(MoveCause cause) {
    return cause == MoveCause.MOVE_CAUSE_REQUESTED || cause == MoveCause.MOVE_CAUSE_BALANCE;
  }
}
