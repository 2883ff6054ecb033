package dev.lockstep.statemachine.metadata;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.stream.Collectors;

/**
 * An immutable view of the metadata.
 *
 * @param members by member id, without those that are gone
 * @param gone the ids of members that have been removed permanently
 * @param topics by name
 */
public record ClusterMetadata(
    ImmutableSortedMap<String, Member> members,
    ImmutableSet<String> gone,
    ImmutableSortedMap<String, TopicRecord> topics,
    long lastTopicSerial) {
  private static final int MAX_REPLICAS_BELOW_V3 = 4096;

  /**
   * Tells which Raft groups a committed command has deleted. Serials are never reused, so a topic
   * whose serial was issued and is now absent was deleted; a higher serial is merely not known here
   * yet.
   */
  public LongPredicate deletedGroups() {
    Set<Long> live =
        topics.values().stream().map(TopicRecord::getSerial).collect(Collectors.toSet());
    return group ->
        group != GroupIds.METADATA
            && GroupIds.serialOf(group) <= lastTopicSerial
            && !live.contains(GroupIds.serialOf(group));
  }

  public Standing standingOf(String member) {
    Member recorded = members.get(member);
    return recorded == null ? Standing.GONE : recorded.getStanding();
  }

  /** The members that are neither draining nor replaced: one for each name. */
  public List<String> stayingMembers() {
    return members.keySet().stream()
        .filter(id -> standingOf(id) != Standing.DRAINING && standingOf(id) != Standing.REPLACED)
        .toList();
  }

  /** A member without a rack counts as being alone in one. */
  public String rackOf(String member) {
    Member recorded = members.get(member);
    return recorded == null || recorded.getRack().isEmpty() ? "@" + member : recorded.getRack();
  }

  /** From member id to its number of partition replicas; members with none are left out. */
  public static Map<String, Integer> countReplicas(Collection<TopicRecord> topics) {
    var counts = new HashMap<String, Integer>();
    for (TopicRecord topic : topics) {
      for (Placement placement : topic.getPartitionsList()) {
        placement.getReplicasList().forEach(member -> counts.merge(member, 1, Integer::sum));
      }
    }
    return counts;
  }

  /**
   * The topic with the name, and with the id unless that is empty.
   *
   * @throws ApiException if there is none
   */
  public TopicRecord topic(String name, String id) {
    return find(topics, name, id);
  }

  static TopicRecord find(Map<String, TopicRecord> topics, String name, String id) {
    TopicRecord topic = topics.get(name);
    if (topic == null) {
      throw new ApiException(
          Reason.REASON_UNKNOWN_TOPIC,
          "There is no topic " + UserText.quote(name) + ". Check the name, or create it first.");
    }
    if (!id.isEmpty() && !id.equals(topic.getId())) {
      throw new ApiException(
          Reason.REASON_UNKNOWN_TOPIC,
          "Topic %s has another id than the one given: it was deleted and created again."
              .formatted(UserText.quote(name)));
    }
    return topic;
  }

  /** By the earliest release among the members, whose nodes cannot hold as many. */
  public int maxReplicasPerNode() {
    return maxReplicasPerNode(
        members.values().stream().mapToInt(Member::getLevel).min().orElse(CommandLevels.FIRST));
  }

  static int maxReplicasPerNode(int level) {
    return level >= CommandLevels.V3 ? Limits.MAX_REPLICAS_PER_NODE : MAX_REPLICAS_BELOW_V3;
  }
}
