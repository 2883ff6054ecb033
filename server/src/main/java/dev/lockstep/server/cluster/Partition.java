package dev.lockstep.server.cluster;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.PlacementRef;
import dev.lockstep.internal.state.Policy;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.metadata.TopicSetting;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** One partition of a topic as the metadata had it. */
public record Partition(TopicRecord topic, int number) implements RaftGroup {
  /** Throws {@link ApiException} if the topic has no such partition. */
  public Partition {
    if (number < 0 || number >= topic.getPartitionsCount()) {
      throw new ApiException(
          Reason.REASON_UNKNOWN_PARTITION,
          "Topic %s has no partition %s. Its partitions are 0 to %s."
              .formatted(UserText.quote(topic.getName()), number, topic.getPartitionsCount() - 1));
    }
  }

  @Override
  public long id() {
    return GroupIds.of(topic, number);
  }

  @Override
  public String name() {
    return "partition " + number + " of " + topic.getName();
  }

  @Override
  public List<String> members() {
    return placement().getReplicasList();
  }

  public static List<Partition> allOf(ClusterMetadata metadata) {
    return metadata.topics().values().stream().flatMap(topic -> of(topic).stream()).toList();
  }

  public static List<Partition> of(TopicRecord topic) {
    return IntStream.range(0, topic.getPartitionsCount())
        .mapToObj(number -> new Partition(topic, number))
        .toList();
  }

  public Placement placement() {
    return topic.getPartitions(number);
  }

  public boolean isCoordinator() {
    return topic.getName().equals(Coordination.TOPIC);
  }

  public boolean isMoving() {
    return placement().getTargetCount() > 0;
  }

  /** The members that a move adds. */
  public List<String> newcomers() {
    return placement().getTargetList().stream().filter(id -> !members().contains(id)).toList();
  }

  /** Whether the member must keep a replica: it may be a voter, or about to become one. */
  public boolean involves(String member) {
    return members().contains(member) || placement().getTargetList().contains(member);
  }

  public PlacementRef reference() {
    return PlacementRef.newBuilder()
        .setTopic(topic.getName())
        .setTopicId(topic.getId())
        .setPartition(number)
        .setEpoch(placement().getEpoch())
        .build();
  }

  /** Whether the topic's settings were changed after those in the policy. */
  public boolean isNewerThan(Policy policy) {
    return topic.getRevision() > policy.getRevision();
  }

  /** Proposes the topic's settings if the replica lacks them; later proposals come after that. */
  public CompletableFuture<?> configure(Replica replica) {
    return isNewerThan(replica.partitionLog().orElseThrow().head().getPolicy())
        ? replica
            .proposer()
            .propose(Operation.newBuilder().setConfigure(TopicSetting.policyOf(topic)))
        : CompletableFuture.completedFuture(null);
  }

  /** The id of the member that has the replica on the named node. */
  public String memberOn(String node) {
    for (String member : members()) {
      if (MemberIds.nameOf(member).equals(node)) {
        return member;
      }
    }
    throw new ApiException(
        Reason.REASON_UNKNOWN_REPLICA,
        "Node %s holds no replica of %s. The replicas are on %s."
            .formatted(UserText.quote(node), name(), RaftGroup.names(members())));
  }
}
