package dev.lockstep.client.consumer;

import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.TopicRoutes;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Where a consumer stands in one partition, and which stream brings the records that follow. */
final class FetchPosition {
  /** An offset that stands for the earliest record, until a node says which that is. */
  static final long EARLIEST = -1;

  final TopicPartition partition;
  final TopicRoutes routes;

  /** The next offset to hand to the caller. Streams begin here, so nothing is lost with one. */
  long offset = EARLIEST;

  /**
   * Whether it began at the earliest record and has handed out none. It then has nothing to lose,
   * so each stream begins at whatever is earliest by then.
   */
  boolean atBeginning = true;

  /**
   * What lets a node tell of a missed delete. After a seek to an offset, the first read gives it.
   */
  private dev.lockstep.api.v1.@Nullable Cursor cursor;

  /** Whatever replaced the records that it found gone lies below this offset. */
  private long replacementsEnd;

  /** Of the log, as the last part gave it. */
  long startOffset;

  @Nullable BlockingTransaction blockingTransaction;

  @Nullable ConsumeStream stream;

  /** Volatile, like {@link #lag}, because metrics are read by another thread. */
  volatile boolean paused;

  /** The offsets from here to the end that the last part gave. 0 until one has come. */
  volatile long lag;

  /** For how long the caller has polled without an answer. */
  long unservedNanos;

  /** How many of its streams in a row were dropped because the node sent nothing. */
  int silentStreams;

  @Nullable LockstepException lastFailure;

  FetchPosition(TopicPartition partition, TopicRoutes routes) {
    this.partition = partition;
    this.routes = routes;
  }

  /** A node has given a real answer, be it records or a refusal for the caller to handle. */
  void clearFailures() {
    unservedNanos = 0;
    silentStreams = 0;
    lastFailure = null;
  }

  boolean isServed() {
    return stream != null && stream.isAnswered() && lastFailure == null;
  }

  void moveTo(Position place) {
    atBeginning = !place.hasOffset();
    offset = atBeginning ? EARLIEST : place.getOffset();
    cursor = place.hasCursor() ? place.getCursor() : null;
    replacementsEnd = 0;
    lag = 0;
    blockingTransaction = null;
  }

  /** Whether {@link #toPosition} would give the place. Cheap enough to ask at every poll. */
  boolean isAt(Position place) {
    return atBeginning
        ? !place.hasOffset()
        : place.hasOffset()
            && place.getOffset() == offset
            && Objects.equals(cursor, place.hasCursor() ? place.getCursor() : null);
  }

  /** Call before reading the part's records. */
  void enter(FetchResponse part) {
    blockingTransaction = null;
    startOffset = part.getStartOffset();
    if (part.hasCursor()) {
      cursor = part.getCursor();
    }
    if (atBeginning) {
      offset = Math.max(offset, part.getStartOffset());
      replacementsEnd = part.getEndOffset();
    }
  }

  /** Passes over offsets that hold no record any more, in a log that ends where given. */
  void skipTo(long next, long endOffset) {
    if (next > offset) {
      offset = next;
      replacementsEnd = endOffset;
    }
  }

  /**
   * Whether the records handed out give every key its value as of the position. After a gap they
   * may not, until the later records that compaction kept have been read too.
   */
  boolean hasCompleteState() {
    return offset >= replacementsEnd;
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
    if (!atBeginning) {
      wire.setOffset(offset);
      if (cursor != null) {
        wire.setCursor(cursor);
      }
    }
    return wire.build();
  }
}
