package dev.lockstep.client.consumer;

import dev.lockstep.api.v1.Position;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.TopicRoutes;
import org.jspecify.annotations.Nullable;

/** Where a consumer stands in one partition, and which stream brings the records that follow. */
final class Cursor {
  /** A position that stands for the earliest record, until a node says which that is. */
  static final long EARLIEST = -1;

  final TopicPartition partition;
  final TopicRoutes routes;

  /** The next offset to hand to the caller. Streams begin here, so nothing is lost with one. */
  long position = EARLIEST;

  @Nullable ConsumeStream stream;

  /** For how long the caller has polled in vain. */
  long unservedNanos;

  /** How many of its streams in a row were dropped for their silence. */
  int silentStreams;

  @Nullable LockstepException lastFailure;

  Cursor(TopicPartition partition, TopicRoutes routes) {
    this.partition = partition;
    this.routes = routes;
  }

  /** A node has given a real answer, be it records or a refusal for the caller to handle. */
  void clearTrouble() {
    unservedNanos = 0;
    silentStreams = 0;
    lastFailure = null;
  }

  void detach() {
    stream = null;
  }

  Position toPosition() {
    var wire =
        Position.newBuilder()
            .setTopic(partition.topic())
            .setTopicId(routes.id())
            .setPartition(partition.partition());
    if (position != EARLIEST) {
      wire.setOffset(position);
    }
    return wire.build();
  }
}
