package dev.lockstep.statemachine.groups;

import dev.lockstep.api.v1.Grant;
import dev.lockstep.internal.state.GroupRow;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Who reads which partition of a group. A partition that has an owner moves only through {@link
 * #release}, so it never has two.
 */
final class Assignor {
  private static final long NOBODY = 0;

  private final GroupRow.Builder group;
  private final long index;

  /** Grants get the index as their number. */
  Assignor(GroupRow.Builder group, long index) {
    this.group = group;
    this.index = index;
  }

  /**
   * Gives each partition without an owner to the reader that has the fewest. It takes none away.
   */
  void fillVacancies() {
    Map<Long, Integer> shares = shares();
    for (GroupRow.Topic.Builder topic : group.getTopicsBuilderList()) {
      List<Long> readers = readersOf(topic);
      for (GroupRow.Seat.Builder seat : topic.getSeatsBuilderList()) {
        if (readers.isEmpty()) {
          seat.setHeir(NOBODY);
        } else if (!readers.contains(holder(seat))) {
          long chosen = poorest(readers, shares);
          shares.merge(chosen, 1, Integer::sum);
          seat.setHeir(chosen);
        }
        if (!shares.containsKey(seat.getOwner())) {
          handOver(seat);
        }
      }
    }
  }

  /**
   * Evens the shares out with few moves. A member gives up what it got last, so that when another
   * comes back, the partitions that it had all along stay where they are.
   */
  void balance() {
    record Choice(GroupRow.Seat.Builder seat, List<Long> readers) {}
    var choices = new ArrayList<Choice>();
    for (GroupRow.Topic.Builder topic : group.getTopicsBuilderList()) {
      List<Long> readers = readersOf(topic);
      if (!readers.isEmpty()) {
        topic.getSeatsBuilderList().forEach(seat -> choices.add(new Choice(seat, readers)));
      }
    }
    choices.sort(Comparator.comparingLong(choice -> -age(choice.seat())));
    Map<Long, Integer> shares = shares();
    // The richest give first, or one might give up a partition only to be handed another.
    for (int rich = Collections.max(shares.values());
        rich > Collections.min(shares.values()) + 1;
        rich--) {
      for (Choice choice : choices) {
        long from = holder(choice.seat());
        if (shares.getOrDefault(from, 0) >= rich) {
          long to = poorest(choice.readers(), shares);
          if (shares.getOrDefault(to, 0) + 1 < shares.getOrDefault(from, 0)) {
            shares.merge(from, -1, Integer::sum);
            shares.merge(to, 1, Integer::sum);
            choice.seat().setHeir(to);
          }
        }
      }
    }
  }

  /** A grant that has passed on since changes nothing. */
  void release(long member, Grant grant) {
    for (GroupRow.Topic.Builder topic : group.getTopicsBuilderList()) {
      if (GroupRows.holds(topic, member, grant)) {
        GroupRow.Seat.Builder seat = topic.getSeatsBuilder(grant.getPartition());
        seat.setHeir(readersOf(topic).isEmpty() ? NOBODY : holder(seat));
        handOver(seat);
      }
    }
  }

  /** A topic that nobody reads stays until its last partition is released. */
  void dropEmptyTopics() {
    List<GroupRow.Topic> occupied =
        group.getTopicsList().stream()
            .filter(
                topic -> topic.getSeatsList().stream().anyMatch(seat -> seat.getOwner() != NOBODY))
            .toList();
    group.clearTopics().addAllTopics(occupied);
  }

  private void handOver(GroupRow.Seat.Builder seat) {
    seat.setOwner(seat.getHeir()).setHeir(NOBODY).setGrant(index);
  }

  /** By member, how many it has once all moves are done. */
  private Map<Long, Integer> shares() {
    var shares = new HashMap<Long, Integer>();
    group.getMembersList().forEach(member -> shares.put(member.getNumber(), 0));
    for (GroupRow.Topic topic : group.getTopicsList()) {
      List<Long> readers = readersOf(topic);
      topic.getSeatsList().stream()
          .map(Assignor::holder)
          .filter(readers::contains)
          .forEach(holder -> shares.merge(holder, 1, Integer::sum));
    }
    return shares;
  }

  private List<Long> readersOf(GroupRow.TopicOrBuilder topic) {
    return group.getMembersList().stream()
        .filter(member -> GroupRows.wants(member, topic))
        .map(GroupRow.Member::getNumber)
        .toList();
  }

  private static long poorest(List<Long> readers, Map<Long, Integer> shares) {
    return Collections.min(readers, Comparator.comparing(reader -> shares.getOrDefault(reader, 0)));
  }

  private static long holder(GroupRow.SeatOrBuilder seat) {
    return seat.getHeir() == NOBODY ? seat.getOwner() : seat.getHeir();
  }

  /** One that is on its way already is the cheapest to send elsewhere. */
  private static long age(GroupRow.SeatOrBuilder seat) {
    return seat.getHeir() == NOBODY ? seat.getGrant() : Long.MAX_VALUE;
  }
}
