package dev.lockstep.client.consumer;

import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.records.TopicPartition;
import org.jspecify.annotations.Nullable;

/** A partition that a member reads, and how far its commits have come. */
final class Holding {
  final Grant grant;
  final String memberId;
  final TopicPartition partition;

  /** Where the member first stood, to go back to while the group has no offset. */
  @Nullable Bookmark start;

  /** The group's offset, as far as this member has set it or handed it to a transaction. */
  Position committed;

  /** The position after the records that the caller has dealt with. */
  Position handled;

  /** Whether it waits for the group's offset, and so has no position. */
  boolean waiting = true;

  Holding(Grant grant, String memberId) {
    this.grant = grant;
    this.memberId = memberId;
    partition = new TopicPartition(grant.getTopic(), grant.getPartition());
    committed = beginning();
    handled = committed;
  }

  Position beginning() {
    return Position.newBuilder()
        .setTopic(grant.getTopic())
        .setTopicId(grant.getTopicId())
        .setPartition(grant.getPartition())
        .build();
  }

  boolean isNews(Position position) {
    return !waiting && position.hasOffset() && !position.equals(committed);
  }
}
