package dev.lockstep.lab.limits;

import com.google.common.collect.Lists;
import dev.lockstep.api.v1.Position;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The different subscriptions of a KIP-848 group. Its one topic that exists takes the commits. */
final class SubscriptionLimit implements Limit {
  private static final int TOPICS = Coordination.KIP_848_GROUP.topics();

  private final LimitCluster cluster;
  private final String name;
  private final int limit;
  private final List<List<String>> subscriptions;
  private final List<String> oneMore;
  private final ConsumerMembers members;
  private Position partition = Position.getDefaultInstance();

  private SubscriptionLimit(LimitCluster cluster, String name, int limit, int names, int length) {
    this.cluster = cluster;
    this.name = name;
    this.limit = limit;
    List<String> all =
        IntStream.range(0, names + 1)
            .mapToObj(number -> Sizes.name(name + number, length))
            .toList();
    subscriptions = Lists.partition(all.subList(0, names), TOPICS);
    oneMore = all.subList(names, names + 1);
    members = new ConsumerMembers(cluster);
  }

  static Limit names(LimitCluster cluster) {
    int limit = Coordination.MAX_SUBSCRIBED_NAMES_PER_GROUP;
    return new SubscriptionLimit(cluster, "n", limit, limit, 8);
  }

  /** A node stores a long name with 3 bytes more, and each of the 7 members in under 560. */
  static Limit bytes(LimitCluster cluster) {
    int limit = Coordination.MAX_MEMBERSHIP_BYTES;
    int length = Limits.MAX_TOPIC_NAME_LENGTH;
    return new SubscriptionLimit(cluster, "b", limit, (limit - 7 * 560) / (length + 3), length);
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create(subscriptions.get(0).get(0)), 0);
    members.start(cluster.nameAt(3, name), subscriptions);
  }

  @Override
  public void write(int round) {
    ConsumerMember owner = members.all().get(0);
    KafkaOffsets.commit(
        cluster,
        KafkaOffsets.commitOf(members.group(), List.of(partition), round, "")
            .setMemberId(owner.id)
            .setGenerationIdOrMemberEpoch(owner.epoch()));
  }

  @Override
  public void exceed() {
    members.expectRefusal(members.group(), oneMore, limit);
  }

  @Override
  public void verify() {
    Set<Set<String>> described =
        members.describe().stream()
            .map(member -> Set.copyOf(member.subscribedTopicNames()))
            .collect(Collectors.toSet());
    Checks.expect(
        subscriptions.stream().allMatch(topics -> described.contains(Set.copyOf(topics))),
        "each member's subscription");
    Checks.expectCount(
        cluster.admin().groups().describe(members.group()).members().size(),
        subscriptions.size(),
        "members in the native description");
    KafkaOffsets.expectCommitted(cluster, members.group(), 1, "");
    members.leave();
  }

  @Override
  public void close() {
    members.close();
  }
}
