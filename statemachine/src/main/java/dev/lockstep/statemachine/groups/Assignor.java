package dev.lockstep.statemachine.groups;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.primitives.Ints;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.internal.state.GroupRow;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Assigns the partitions of a consumer group to its members, stickily and cooperatively. A
 * partition that has an owner moves only through {@link #release}, so it never has two.
 */
final class Assignor {
  private static final long NO_MEMBER = 0;

  /** A partition that may move. */
  private record Choice(GroupRow.Seat.Builder assignment, BitSet subscribers) {}

  private final GroupRow.Builder group;
  private final long index;

  /** A member's position in the group, by its number. */
  private final Map<Long, Integer> positions = new HashMap<>();

  private final long[] numbers;
  private final Map<String, BitSet> subscribersByTopic;
  private final ListMultimap<String, GroupRow.Topic.Builder> topicsById =
      ArrayListMultimap.create();

  /** Grants get the index as their number. The members and topics must be as they will stay. */
  Assignor(GroupRow.Builder group, long index) {
    this.group = group;
    this.index = index;
    numbers = group.getMembersList().stream().mapToLong(GroupRow.Member::getNumber).toArray();
    for (int position = 0; position < numbers.length; position++) {
      positions.put(numbers[position], position);
    }
    subscribersByTopic = Subscriptions.subscribersByTopic(group);
    group.getTopicsBuilderList().forEach(topic -> topicsById.put(topic.getShape().getId(), topic));
  }

  /** Gives each partition that no subscriber owns to the least loaded subscriber. */
  void assignUnowned() {
    int[] loads = loads();
    for (GroupRow.Topic.Builder topic : group.getTopicsBuilderList()) {
      BitSet subscribers = subscribersOf(topic);
      for (int partition = 0; partition < topic.getSeatsCount(); partition++) {
        GroupRow.Seat assignment = topic.getSeats(partition);
        if (subscribers.isEmpty()) {
          topic.getSeatsBuilder(partition).setHeir(NO_MEMBER);
        } else if (!isAmong(subscribers, targetOwner(assignment))) {
          int chosen = leastLoaded(subscribers, loads);
          loads[chosen]++;
          topic.getSeatsBuilder(partition).setHeir(numbers[chosen]);
        }
        if (positionOf(assignment.getOwner()) < 0) {
          completeMove(topic.getSeatsBuilder(partition));
        }
      }
    }
  }

  /**
   * Rebalances with few moves. A member gives up what it got last, so that when another comes back,
   * the partitions that it had all along stay where they are.
   */
  void balance() {
    var choices = new ArrayList<Choice>();
    for (GroupRow.Topic.Builder topic : group.getTopicsBuilderList()) {
      BitSet subscribers = subscribersOf(topic);
      if (!subscribers.isEmpty()) {
        topic
            .getSeatsBuilderList()
            .forEach(assignment -> choices.add(new Choice(assignment, subscribers)));
      }
    }
    choices.sort(Comparator.comparingLong(choice -> -age(choice.assignment())));
    var held = new BitSet[numbers.length];
    Arrays.setAll(held, position -> new BitSet());
    for (int at = 0; at < choices.size(); at++) {
      int owner = positionOf(targetOwner(choices.get(at).assignment()));
      if (owner >= 0) {
        held[owner].set(at);
      }
    }
    int[] loads = loads();
    // The most loaded give first, or one might give up a partition only to be handed another.
    int load = Ints.max(loads);
    while (load > Ints.min(loads) + 1) {
      // If nothing has moved, nothing will until a further member gives.
      load = shed(load, choices, held, loads) ? load - 1 : highestBelow(load, loads);
    }
  }

  /**
   * One pass over the partitions of the members with at least that load. Returns whether any moved.
   *
   * @param held by member, which of the choices are to be its
   */
  private boolean shed(int load, List<Choice> choices, BitSet[] held, int[] loads) {
    var offered = new BitSet();
    for (int member = 0; member < loads.length; member++) {
      if (loads[member] >= load) {
        offered.or(held[member]);
      }
    }
    var takers = new HashMap<BitSet, Integer>();
    boolean moved = false;
    for (int at = offered.nextSetBit(0); at >= 0; at = offered.nextSetBit(at + 1)) {
      Choice choice = choices.get(at);
      int from = positionOf(targetOwner(choice.assignment()));
      int to = takers.computeIfAbsent(choice.subscribers(), among -> leastLoaded(among, loads));
      if (loads[to] + 1 < loads[from]) {
        choice.assignment().setHeir(numbers[to]);
        held[from].clear(at);
        held[to].set(at);
        if (--loads[from] < load) {
          offered.andNot(held[from]);
        }
        if (++loads[to] >= load) {
          offered.or(held[to]);
        }
        takers.clear();
        moved = true;
      }
    }
    return moved;
  }

  private static int highestBelow(int load, int[] loads) {
    return Arrays.stream(loads).filter(other -> other < load).max().orElse(0);
  }

  /** Releasing an outdated grant changes nothing. */
  void release(long member, Grant grant) {
    for (GroupRow.Topic.Builder topic : topicsById.get(grant.getTopicId())) {
      if (GroupRows.owns(topic, member, grant)) {
        GroupRow.Seat.Builder assignment = topic.getSeatsBuilder(grant.getPartition());
        assignment.setHeir(subscribersOf(topic).isEmpty() ? NO_MEMBER : targetOwner(assignment));
        completeMove(assignment);
      }
    }
  }

  /** A topic without subscribers stays until its last partition is released. Call it last. */
  void dropEmptyTopics() {
    List<GroupRow.Topic> occupied =
        group.getTopicsList().stream()
            .filter(
                topic ->
                    topic.getSeatsList().stream()
                        .anyMatch(assignment -> assignment.getOwner() != NO_MEMBER))
            .toList();
    group.clearTopics().addAllTopics(occupied);
  }

  private void completeMove(GroupRow.Seat.Builder assignment) {
    assignment.setOwner(assignment.getHeir()).setHeir(NO_MEMBER).setGrant(index);
  }

  /** By member, how many partitions it owns once all moves are done. */
  private int[] loads() {
    int[] loads = new int[numbers.length];
    for (GroupRow.TopicOrBuilder topic : group.getTopicsOrBuilderList()) {
      BitSet subscribers = subscribersOf(topic);
      for (GroupRow.SeatOrBuilder assignment : topic.getSeatsOrBuilderList()) {
        int owner = positionOf(targetOwner(assignment));
        if (owner >= 0 && subscribers.get(owner)) {
          loads[owner]++;
        }
      }
    }
    return loads;
  }

  private BitSet subscribersOf(GroupRow.TopicOrBuilder topic) {
    return subscribersByTopic.computeIfAbsent(topic.getShape().getName(), absent -> new BitSet());
  }

  /** Negative if it is no member. */
  private int positionOf(long number) {
    return positions.getOrDefault(number, -1);
  }

  private boolean isAmong(BitSet subscribers, long number) {
    int position = positionOf(number);
    return position >= 0 && subscribers.get(position);
  }

  /** The oldest breaks a tie. */
  private static int leastLoaded(BitSet subscribers, int[] loads) {
    int least = subscribers.nextSetBit(0);
    for (int other = least; other >= 0; other = subscribers.nextSetBit(other + 1)) {
      if (loads[other] < loads[least]) {
        least = other;
      }
    }
    return least;
  }

  private static long targetOwner(GroupRow.SeatOrBuilder assignment) {
    return assignment.getHeir() == NO_MEMBER ? assignment.getOwner() : assignment.getHeir();
  }

  /** A partition that is already being revoked is the cheapest to move. */
  private static long age(GroupRow.SeatOrBuilder assignment) {
    return assignment.getHeir() == NO_MEMBER ? assignment.getGrant() : Long.MAX_VALUE;
  }
}
