package dev.lockstep.statemachine.groups;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import com.google.common.primitives.Ints;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.wire.Coordination;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** The rows of the classic groups' members. Each has its own, so that a join rewrites no other. */
final class ClassicMembers {
  private static final char MEMBER = 'm';

  /** By group and member id. */
  private final Table<String, String, ClassicMember> members = HashBasedTable.create();

  /** The static ones, by group and instance id. */
  private final Table<String, String, ClassicMember> instances = HashBasedTable.create();

  private long bytes;

  ClassicMembers(RowCursor rows) {
    rows.forEach(MEMBER, ClassicMember.parser(), this::remember);
  }

  /** The oldest comes first. */
  List<ClassicMember> of(String group) {
    return members.row(group).values().stream()
        .sorted(
            Comparator.comparingLong(ClassicMember::getSinceIndex)
                .thenComparing(ClassicMember::getId))
        .toList();
  }

  Optional<ClassicMember> find(String group, String id) {
    return Optional.ofNullable(members.get(group, id));
  }

  Optional<ClassicMember> findInstance(String group, String instanceId) {
    return Optional.ofNullable(instances.get(group, instanceId));
  }

  int count(String group) {
    return members.row(group).size();
  }

  /** Throws {@link ApiException} unless so many more bytes fit. */
  void checkRoom(long more) {
    if (more > 0) {
      Coordination.checkLimit(
          Ints.saturatedCast(bytes + more),
          Coordination.MAX_CLASSIC_BYTES,
          "bytes of subscriptions and assignments in one coordinator");
    }
  }

  void put(ClassicMember member, RowBatch rows) {
    remember(member);
    rows.put(keyOf(member), member);
  }

  void remove(ClassicMember member, RowBatch rows) {
    bytes -=
        Objects.requireNonNull(members.remove(member.getGroup(), member.getId()))
            .getSerializedSize();
    instances.remove(member.getGroup(), member.getClient().getInstanceId());
    rows.delete(keyOf(member));
  }

  private void remember(ClassicMember member) {
    ClassicMember earlier = members.put(member.getGroup(), member.getId(), member);
    bytes += member.getSerializedSize() - (earlier == null ? 0 : earlier.getSerializedSize());
    if (!member.getClient().getInstanceId().isEmpty()) {
      instances.put(member.getGroup(), member.getClient().getInstanceId(), member);
    }
  }

  /** No group's name has a control character. */
  private static byte[] keyOf(ClassicMember member) {
    return Keys.of(MEMBER, member.getGroup() + '\0' + member.getId());
  }
}
