package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.wire.Coordination;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.apache.kafka.common.Uuid;

/** A KIP-848 group with the most members, topics and partitions, all at once. */
final class ConsumerGroupLimits implements Limit {
  private static final Coordination.GroupLimits MOST = Coordination.KIP_848_GROUP;
  private static final int SHARE = MOST.partitions() / MOST.members();

  private final LimitCluster cluster;
  private final ConsumerMembers members;
  private final Map<Uuid, Topic> topics = new HashMap<>();

  ConsumerGroupLimits(LimitCluster cluster) {
    this.cluster = cluster;
    members = new ConsumerMembers(cluster);
  }

  @Override
  public void reach() {
    List<Topic> widest = cluster.wide.widest();
    for (Topic topic : widest) {
      UUID id = UUID.fromString(topic.getId());
      topics.put(new Uuid(id.getMostSignificantBits(), id.getLeastSignificantBits()), topic);
    }
    members.start(
        cluster.nameAt(2, "kip-848"),
        Collections.nCopies(MOST.members(), WideTopics.namesOf(widest)));
    members.await(
        "an even assignment",
        () -> members.all().stream().allMatch(member -> partitionsOf(member).size() == SHARE));
  }

  private List<Position> partitionsOf(ConsumerMember member) {
    var partitions = new ArrayList<Position>();
    member
        .owned()
        .forEach(
            (id, numbers) ->
                numbers.forEach(
                    number ->
                        partitions.add(
                            Topics.partition(Objects.requireNonNull(topics.get(id)), number))));
    return partitions;
  }

  /** A commit is refused unless the member owns the partitions. */
  @Override
  public void write(int round) {
    Parallel.forEach(
        members.all(),
        member ->
            KafkaOffsets.commit(
                cluster,
                KafkaOffsets.commitOf(members.group(), partitionsOf(member), round, "")
                    .setMemberId(member.id)
                    .setGenerationIdOrMemberEpoch(member.epoch())));
  }

  @Override
  public void exceed() {
    WideTopics wide = cluster.wide;
    members.expectRefusal(
        members.group(), WideTopics.namesOf(wide.widest()), MOST.members() + " members");
    String other = cluster.nameAt(2, "larger");
    members.expectRefusal(other, wide.withOneMoreTopic(wide.widest()), MOST.topics() + " topics");
    members.expectRefusal(
        other, wide.withOneMorePartition(wide.widest()), MOST.partitions() + " partitions");
  }

  @Override
  public void verify() {
    for (var member : members.describe()) {
      Checks.expectCount(
          member.assignment().topicPartitions().stream()
              .mapToInt(topic -> topic.partitions().size())
              .sum(),
          SHARE,
          "partitions of each member");
    }
    NativeGroupLimits.expectDescribed(cluster, members.group(), MOST);
    KafkaOffsets.expectCommitted(cluster, members.group(), MOST.partitions(), "");
    members.leave();
  }

  @Override
  public void close() {
    members.close();
  }
}
