package dev.lockstep.client.consumer;

import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.ResyncRequiredException;
import dev.lockstep.client.routing.ErrorTranslator;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Works through one message of a stream, over as many polls as it takes. */
final class MessageReader {
  private final ConsumeStreams streams;
  private final ConsumeStream stream;
  private final ReceivedMessage message;
  private final Deque<ConsumeResponse.Part> parts;
  private @Nullable PartitionRecordsReader reader;
  private boolean begun;

  MessageReader(ConsumeStreams streams, ConsumeStream stream, ReceivedMessage message) {
    this.streams = streams;
    this.stream = stream;
    this.message = message;
    this.parts = new ArrayDeque<>(message.response().getPartsList());
    if (parts.isEmpty()) {
      begin();
      stream.release(message);
    }
  }

  /** Until then the message counts against what its stream may read ahead. */
  private void begin() {
    if (!begun) {
      begun = true;
      stream.taken(message);
    }
  }

  /** It is closed once it is read, or its stream is cancelled. */
  boolean isDone() {
    return message.isClosed();
  }

  /**
   * Adds the next records, and returns about how many bytes it decoded. It throws only when it has
   * added none, so that no record is lost behind an exception.
   */
  long readInto(List<ConsumerRecord> records, int wanted, long maxBytes) {
    begin();
    return message.readUnlessClosed(() -> readParts(records, wanted, maxBytes));
  }

  private long readParts(List<ConsumerRecord> records, int wanted, long maxBytes) {
    long bytes = 0;
    while (!parts.isEmpty() && records.size() < wanted && bytes < maxBytes) {
      ConsumeResponse.Part part = parts.element();
      FetchPosition position = stream.positionAt(part.getPositionIndex());
      if (!stream.feeds(position)) {
        nextPart();
      } else if (position.paused) {
        streams.leaveOut(position);
      } else if (!part.hasError()) {
        bytes += read(position, part, records, wanted);
      } else if (records.isEmpty()) {
        nextPart();
        refused(position, part.getError());
      } else {
        break;
      }
    }
    return bytes;
  }

  /** Returns about how many bytes were decoded. */
  private int read(
      FetchPosition position, ConsumeResponse.Part part, List<ConsumerRecord> records, int wanted) {
    PartitionRecordsReader current =
        reader == null ? new PartitionRecordsReader(position, part.getRecords()) : reader;
    reader = current;
    position.clearFailures();
    try {
      if (current.readInto(records, wanted)) {
        nextPart();
      }
    } catch (IOException e) {
      // The position stays before the damage, so that the next stream meets it again.
      streams.disconnect(position);
      if (records.isEmpty()) {
        throw new LockstepException(
            Reason.DAMAGED_DATA,
            "Cannot read %s at offset %s from %s. %s Read another replica."
                .formatted(position.partition, position.offset, stream.node(), e.getMessage()));
      }
    }
    return current.batchBytes();
  }

  private void nextPart() {
    parts.remove();
    reader = null;
    if (parts.isEmpty()) {
      stream.release(message);
    }
  }

  private void refused(FetchPosition position, ErrorDetail refusal) {
    LockstepException cause = ErrorTranslator.of(refusal);
    position.detach();
    position.routes.followHint(position.partition.partition(), refusal);
    boolean recordsGone =
        cause.reason() == Reason.OFFSET_OUT_OF_RANGE || cause.reason() == Reason.RESYNC_REQUIRED;
    if (ErrorTranslator.isTransient(cause) || (recordsGone && position.atBeginning)) {
      position.lastFailure = cause;
      return;
    }
    position.clearFailures();
    throw switch (cause.reason()) {
      case OFFSET_OUT_OF_RANGE ->
          new OffsetOutOfRangeException(
              position.partition,
              position.offset,
              refusal.getStartOffset(),
              refusal.getEndOffset());
      case RESYNC_REQUIRED -> new ResyncRequiredException(position.partition, position.offset);
      default -> cause;
    };
  }
}
