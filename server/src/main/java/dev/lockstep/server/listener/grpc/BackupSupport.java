package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_UPGRADE_NEEDED;

import dev.lockstep.server.cluster.Routing;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;

/** A node of an earlier release would neither pause for a cut nor keep a restoring topic closed. */
final class BackupSupport {
  private BackupSupport() {}

  /** Call before forwarding, since such a node does not know the call either. */
  static void require(Routing routing) {
    if (!routing.allKnow(CommandLevels.V3)) {
      throw new ApiException(
          REASON_UPGRADE_NEEDED,
          "A node runs a release that can neither take a consistent backup nor keep a topic closed until it is restored. Finish the upgrade first: `cluster status` shows the versions.");
    }
  }
}
