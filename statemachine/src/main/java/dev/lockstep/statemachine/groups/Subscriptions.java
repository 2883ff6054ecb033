package dev.lockstep.statemachine.groups;

import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.GroupRowOrBuilder;
import dev.lockstep.wire.Coordination;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Which topics the members of a group want. Those of KIP-848 share equal lists, or a row would grow
 * with members times topics.
 */
final class Subscriptions {
  private Subscriptions() {}

  /** Returns false if the member has those topics already. */
  static boolean change(
      GroupRow.Builder group, GroupRow.Member.Builder member, List<String> topics) {
    if (GroupRows.topicsOf(group, member).equals(topics)) {
      return false;
    }
    member.clearTopics();
    if (!member.hasKafkaClient()) {
      member.addAllTopics(topics);
      return true;
    }
    var wanted = GroupRow.Subscription.newBuilder().addAllTopics(topics).build();
    if (!group.getSubscriptionsList().contains(wanted)) {
      group.addSubscriptions(wanted);
    }
    member.setSubscription(group.getSubscriptionsList().indexOf(wanted) + 1);
    dropUnused(group);
    Coordination.checkLimit(
        group.getSubscriptionsList().stream().mapToInt(GroupRow.Subscription::getTopicsCount).sum(),
        Coordination.MAX_SUBSCRIBED_NAMES_PER_GROUP,
        "topic names in the different subscriptions of a group");
    return true;
  }

  static void dropUnused(GroupRow.Builder group) {
    var used = new BitSet();
    group.getMembersOrBuilderList().forEach(member -> used.set(member.getSubscription()));
    for (int number = group.getSubscriptionsCount(); number > 0; number--) {
      if (!used.get(number)) {
        group.removeSubscriptions(number - 1);
        for (GroupRow.Member.Builder member : group.getMembersBuilderList()) {
          if (member.getSubscription() > number) {
            member.setSubscription(member.getSubscription() - 1);
          }
        }
      }
    }
  }

  /** By topic name, the positions of its subscribers among the members. */
  static Map<String, BitSet> subscribersByTopic(GroupRowOrBuilder group) {
    var byTopic = new HashMap<String, BitSet>();
    var bySubscription = new HashMap<Integer, BitSet>();
    for (int position = 0; position < group.getMembersCount(); position++) {
      GroupRow.MemberOrBuilder member = group.getMembersOrBuilder(position);
      bySubscription
          .computeIfAbsent(member.getSubscription(), absent -> new BitSet())
          .set(position);
      for (String topic : member.getTopicsList()) {
        byTopic.computeIfAbsent(topic, absent -> new BitSet()).set(position);
      }
    }
    for (int number = 1; number <= group.getSubscriptionsCount(); number++) {
      BitSet sharing = bySubscription.getOrDefault(number, new BitSet());
      for (String topic : group.getSubscriptions(number - 1).getTopicsList()) {
        byTopic.computeIfAbsent(topic, absent -> new BitSet()).or(sharing);
      }
    }
    return byTopic;
  }
}
