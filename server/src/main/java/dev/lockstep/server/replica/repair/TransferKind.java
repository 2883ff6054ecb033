package dev.lockstep.server.replica.repair;

import dev.lockstep.api.v1.MoveCause;
import dev.lockstep.server.cluster.MoveCauses;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.metadata.ClusterMetadata;

/** What a snapshot transfer is for, which decides what it may wait behind. */
enum TransferKind {
  /** Of a replica that is damaged or behind, or that the controller has found missing. */
  REPAIR,
  /** An operator's move that replaces a lost replica. Nothing limits how many there are. */
  REQUESTED_REPAIR,
  /** A move that restores no redundancy. Throttled, these can take hours. */
  MOVE;

  static TransferKind of(Partition moving, ClusterMetadata metadata) {
    if (MoveCauses.byEffect(moving, metadata) == MoveCause.MOVE_CAUSE_BALANCE) {
      return MOVE;
    }
    return moving.placement().getRequested() ? REQUESTED_REPAIR : REPAIR;
  }
}
