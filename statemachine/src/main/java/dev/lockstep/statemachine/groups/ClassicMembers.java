package dev.lockstep.statemachine.groups;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Table;
import com.google.common.collect.TreeMultimap;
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
import java.util.Set;
import java.util.stream.Collectors;

/** The rows of the classic groups' members. Each has its own, so that a join rewrites no other. */
final class ClassicMembers {
  private static final char MEMBER = 'm';

  private record Offer(String group, String protocol) {}

  /** By group and member id. */
  private final Table<String, String, ClassicMember> members = HashBasedTable.create();

  /** The static ones, by group and instance id. */
  private final Table<String, String, ClassicMember> instances = HashBasedTable.create();

  /** By group, the oldest first. */
  private final SetMultimap<String, ClassicMember> byAge =
      TreeMultimap.create(
          Comparator.<String>naturalOrder(),
          Comparator.comparingLong(ClassicMember::getSinceIndex)
              .thenComparing(ClassicMember::getId));

  /** Counts a group's members that offer a protocol, so that a join need not look at each. */
  private final Multiset<Offer> offers = HashMultiset.create();

  private long bytes;

  ClassicMembers(RowCursor rows) {
    rows.forEach(MEMBER, ClassicMember.parser(), this::remember);
  }

  /** The oldest comes first. */
  List<ClassicMember> of(String group) {
    return List.copyOf(byAge.get(group));
  }

  /** Whether all other members of its group have one of the protocols that the member offers. */
  boolean sharesProtocol(ClassicMember member, Optional<ClassicMember> replaced) {
    Set<Offer> withdrawn = replaced.map(ClassicMembers::offersOf).orElse(Set.of());
    int others = count(member.getGroup()) - (replaced.isPresent() ? 1 : 0);
    return offersOf(member).stream()
        .anyMatch(offer -> offers.count(offer) - (withdrawn.contains(offer) ? 1 : 0) == others);
  }

  private static Set<Offer> offersOf(ClassicMember member) {
    return member.getProtocolsList().stream()
        .map(protocol -> new Offer(member.getGroup(), protocol.getName()))
        .collect(Collectors.toSet());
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
    forget(Objects.requireNonNull(members.remove(member.getGroup(), member.getId())));
    instances.remove(member.getGroup(), member.getClient().getInstanceId());
    rows.delete(keyOf(member));
  }

  private void remember(ClassicMember member) {
    ClassicMember earlier = members.put(member.getGroup(), member.getId(), member);
    if (earlier != null) {
      forget(earlier);
    }
    bytes += member.getSerializedSize();
    byAge.put(member.getGroup(), member);
    offers.addAll(offersOf(member));
    if (!member.getClient().getInstanceId().isEmpty()) {
      instances.put(member.getGroup(), member.getClient().getInstanceId(), member);
    }
  }

  private void forget(ClassicMember member) {
    bytes -= member.getSerializedSize();
    byAge.remove(member.getGroup(), member);
    offersOf(member).forEach(offers::remove);
  }

  /** No group's name has a control character. */
  private static byte[] keyOf(ClassicMember member) {
    return Keys.of(MEMBER, member.getGroup() + '\0' + member.getId());
  }
}
