package dev.lockstep.server.replica.repair;

import dev.lockstep.server.cluster.MoveCauses;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MetadataState;
import java.util.Optional;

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

  /** Whether the transfer is for a move that restores no redundancy. */
  boolean isOptional(long group) {
    return replicas.newcomers().containsKey(group)
        && metadata().filter(state -> isOptional(group, state.current())).isPresent();
  }

  private static boolean isOptional(long group, ClusterMetadata metadata) {
    int number = GroupIds.partitionOf(group);
    return metadata.topics().values().stream()
        .filter(topic -> GroupIds.of(topic, number) == group && number < topic.getPartitionsCount())
        .map(topic -> new Partition(topic, number))
        .anyMatch(
            partition ->
                partition.isMoving() && MoveCauses.isOptional(MoveCauses.of(partition, metadata)));
  }

  private Optional<MetadataState> metadata() {
    return replicas.get(GroupIds.METADATA).map(own -> (MetadataState) own.state());
  }
}
