package dev.lockstep.server.broker;

import dev.lockstep.api.v1.Record;
import dev.lockstep.statemachine.partition.LogReader;
import java.util.Optional;

/**
 * The result of a look-up.
 *
 * @param offset -1 if no record matches
 * @param timestampMs the record's, if one was looked for; otherwise -1
 * @param term of the leader that answered
 */
public record FoundOffset(long offset, long timestampMs, long term) {
  /** What to look for. */
  public enum Kind {
    EARLIEST,
    LATEST,
    FIRST_AT_TIME,
    HIGHEST_TIMESTAMP
  }

  static FoundOffset in(LogReader log, Kind kind, long timestampMs, long term) {
    return switch (kind) {
      case EARLIEST -> new FoundOffset(log.startOffset(), -1, term);
      case LATEST -> new FoundOffset(log.endOffset(), -1, term);
      case FIRST_AT_TIME -> of(log.recordAt(timestampMs), term);
      case HIGHEST_TIMESTAMP -> of(log.newestRecord(), term);
    };
  }

  private static FoundOffset of(Optional<Record> record, long term) {
    return new FoundOffset(
        record.map(Record::getOffset).orElse(-1L),
        record.map(Record::getTimestampMs).orElse(-1L),
        term);
  }
}
