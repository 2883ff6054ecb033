package dev.lockstep.client.admin;

import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** The state of a topic, put together from the replicas that answered. */
public record TopicStatus(Topic topic, List<Partition> partitions) {
  /**
   * The state of one partition. The offsets are empty if no replica answered.
   *
   * @param failuresTolerated how many more replicas can fail before writes stop
   * @param replicas the preferred leader first
   */
  public record Partition(
      int partition,
      Optional<String> leader,
      String preferredLeader,
      long term,
      OptionalLong startOffset,
      OptionalLong endOffset,
      int failuresTolerated,
      List<Replica> replicas) {}

  /**
   * The state of one copy of a partition. The offset and the lag are empty if it did not answer.
   *
   * @param lag how many records it is behind the partition's end offset
   * @param inSync it is up, and leads or has lately held all that its leader had committed
   */
  public record Replica(String node, OptionalLong endOffset, OptionalLong lag, boolean inSync) {}
}
