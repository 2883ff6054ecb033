package dev.lockstep.server.replica.repair;

import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MetadataState;
import java.util.HashMap;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongFunction;

/**
 * What this node's metadata says about its snapshot transfers. The metadata may itself be what is
 * being fetched, and then says nothing.
 */
record TransferPolicy(Replicas replicas, long catchUpBytesPerSecond) {
  long bytesPerSecond() {
    return metadata()
        .map(state -> state.moveSettings().getThrottleBytesPerSecond())
        .filter(throttle -> throttle > 0)
        .orElse(catchUpBytesPerSecond);
  }

  /** The kind of each group's transfer, as of now. */
  LongFunction<TransferKind> kinds() {
    Set<Long> newcomers = Set.copyOf(replicas.newcomers().keySet());
    var ofMoves = new HashMap<Long, TransferKind>();
    Optional<ClusterMetadata> known = metadata().map(MetadataState::current);
    if (!newcomers.isEmpty() && known.isPresent()) {
      for (Partition partition : Partition.allOf(known.get())) {
        if (partition.isMoving() && newcomers.contains(partition.id())) {
          ofMoves.put(partition.id(), TransferKind.of(partition, known.get()));
        }
      }
    }
    return group -> ofMoves.getOrDefault(group, TransferKind.REPAIR);
  }

  private Optional<MetadataState> metadata() {
    return replicas.get(GroupIds.METADATA).map(own -> (MetadataState) own.state());
  }
}
