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
 * Assigns the partitions of a consumer group to its members, stickily and cooperatively. A
 * partition that has an owner moves only through {@link #release}, so it never has two.
 */
final class Assignor {
  private static final long NO_MEMBER = 0;

  private final GroupRow.Builder group;
  private final long index;

  /** Grants get the index as their number. */
  Assignor(GroupRow.Builder group, long index) {
    this.group = group;
    this.index = index;
  }

  /** Gives each partition that no subscriber owns to the least loaded subscriber. */
  void assignUnowned() {
    Map<Long, Integer> loads = loads();
    for (GroupRow.Topic.Builder topic : group.getTopicsBuilderList()) {
      List<Long> subscribers = subscribersOf(topic);
      for (GroupRow.Seat.Builder assignment : topic.getSeatsBuilderList()) {
        if (subscribers.isEmpty()) {
          assignment.setHeir(NO_MEMBER);
        } else if (!subscribers.contains(targetOwner(assignment))) {
          long chosen = leastLoaded(subscribers, loads);
          loads.merge(chosen, 1, Integer::sum);
          assignment.setHeir(chosen);
        }
        if (!loads.containsKey(assignment.getOwner())) {
          completeMove(assignment);
        }
      }
    }
  }

  /**
   * Rebalances with few moves. A member gives up what it got last, so that when another comes back,
   * the partitions that it had all along stay where they are.
   */
  void balance() {
    record Choice(GroupRow.Seat.Builder assignment, List<Long> subscribers) {}
    var choices = new ArrayList<Choice>();
    for (GroupRow.Topic.Builder topic : group.getTopicsBuilderList()) {
      List<Long> subscribers = subscribersOf(topic);
      if (!subscribers.isEmpty()) {
        topic
            .getSeatsBuilderList()
            .forEach(assignment -> choices.add(new Choice(assignment, subscribers)));
      }
    }
    choices.sort(Comparator.comparingLong(choice -> -age(choice.assignment())));
    Map<Long, Integer> loads = loads();
    // The most loaded give first, or one might give up a partition only to be handed another.
    for (int load = Collections.max(loads.values());
        load > Collections.min(loads.values()) + 1;
        load--) {
      for (Choice choice : choices) {
        long from = targetOwner(choice.assignment());
        if (loads.getOrDefault(from, 0) >= load) {
          long to = leastLoaded(choice.subscribers(), loads);
          if (loads.getOrDefault(to, 0) + 1 < loads.getOrDefault(from, 0)) {
            loads.merge(from, -1, Integer::sum);
            loads.merge(to, 1, Integer::sum);
            choice.assignment().setHeir(to);
          }
        }
      }
    }
  }

  /** Releasing an outdated grant changes nothing. */
  void release(long member, Grant grant) {
    for (GroupRow.Topic.Builder topic : group.getTopicsBuilderList()) {
      if (GroupRows.owns(topic, member, grant)) {
        GroupRow.Seat.Builder assignment = topic.getSeatsBuilder(grant.getPartition());
        assignment.setHeir(subscribersOf(topic).isEmpty() ? NO_MEMBER : targetOwner(assignment));
        completeMove(assignment);
      }
    }
  }

  /** A topic without subscribers stays until its last partition is released. */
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
  private Map<Long, Integer> loads() {
    var loads = new HashMap<Long, Integer>();
    group.getMembersList().forEach(member -> loads.put(member.getNumber(), 0));
    for (GroupRow.Topic topic : group.getTopicsList()) {
      List<Long> subscribers = subscribersOf(topic);
      topic.getSeatsList().stream()
          .map(Assignor::targetOwner)
          .filter(subscribers::contains)
          .forEach(targetOwner -> loads.merge(targetOwner, 1, Integer::sum));
    }
    return loads;
  }

  private List<Long> subscribersOf(GroupRow.TopicOrBuilder topic) {
    return group.getMembersList().stream()
        .filter(member -> GroupRows.isSubscribed(member, topic))
        .map(GroupRow.Member::getNumber)
        .toList();
  }

  private static long leastLoaded(List<Long> subscribers, Map<Long, Integer> loads) {
    return Collections.min(
        subscribers, Comparator.comparing(subscriber -> loads.getOrDefault(subscriber, 0)));
  }

  private static long targetOwner(GroupRow.SeatOrBuilder assignment) {
    return assignment.getHeir() == NO_MEMBER ? assignment.getOwner() : assignment.getHeir();
  }

  /** A partition that is already being revoked is the cheapest to move. */
  private static long age(GroupRow.SeatOrBuilder assignment) {
    return assignment.getHeir() == NO_MEMBER ? assignment.getGrant() : Long.MAX_VALUE;
  }
}
