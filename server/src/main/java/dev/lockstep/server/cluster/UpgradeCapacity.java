package dev.lockstep.server.cluster;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Keeps new partitions to what release 0.1.0 can carry, while a member runs it. The controller
 * checks this before it proposes, since a replica must accept whatever one of that release does.
 */
final class UpgradeCapacity {
  private UpgradeCapacity() {}

  static void checkRoomFor(List<Placement> added, ClusterMetadata metadata) {
    Optional<Member> outdated =
        metadata.members().values().stream()
            .filter(each -> each.getLevel() < CommandLevels.V3)
            .findFirst();
    if (outdated.isEmpty()) {
      return;
    }
    Map<String, Integer> counts = ClusterMetadata.countReplicas(metadata.topics().values());
    for (Placement placement : added) {
      for (String member : placement.getReplicasList()) {
        if (counts.merge(member, 1, Integer::sum) > Limits.MAX_REPLICAS_PER_NODE_IN_UPGRADE) {
          throw new ApiException(
              REASON_TOO_LARGE,
              "Node %s would hold more than %s replicas while node %s runs 0.1.0. Upgrade or remove that first, or ask for fewer partitions."
                  .formatted(
                      MemberIds.nameOf(member),
                      Limits.MAX_REPLICAS_PER_NODE_IN_UPGRADE,
                      outdated.get().getName()));
        }
      }
    }
  }
}
