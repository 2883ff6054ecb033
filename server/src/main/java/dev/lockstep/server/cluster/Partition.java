package dev.lockstep.server.cluster;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.List;

/** One partition of a topic as the metadata had it. */
public record Partition(TopicRecord topic, int number) implements Group {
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
    return topic.getPartitions(number).getReplicasList();
  }

  /** The id of the member that holds the replica on the named node. */
  public String memberOn(String node) {
    for (String member : members()) {
      if (MemberIds.nameOf(member).equals(node)) {
        return member;
      }
    }
    throw new ApiException(
        Reason.REASON_UNKNOWN_REPLICA,
        "Node %s holds no replica of %s. The replicas are on %s."
            .formatted(UserText.quote(node), name(), Group.names(members())));
  }
}
