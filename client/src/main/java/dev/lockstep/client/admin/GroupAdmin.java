package dev.lockstep.client.admin;

import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.Map;

/** Manages consumer groups. Calls block and fail as those of {@link Admin} do. */
public interface GroupAdmin {
  /** Every group, ordered by name. */
  List<GroupOverview> list();

  /** The members, and each partition's owner, offset and lag. */
  GroupStatus describe(String group);

  /** The offsets that are committed. A group that does not exist has none. */
  Map<TopicPartition, Long> offsets(String group);

  /**
   * Sets these offsets, all or none, and creates the group if need be.
   *
   * @throws LockstepException with {@code GROUP_ACTIVE} if the group has members
   * @throws OffsetOutOfRangeException if an offset lies outside its partition
   */
  void reset(String group, Map<TopicPartition, Long> offsets);

  /** Deletes a group that has no members, with its offsets. */
  void delete(String group);
}
