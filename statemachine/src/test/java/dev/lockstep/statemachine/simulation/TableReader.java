package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Invariant.FRESH_READER_IS_SERVED;
import static dev.lockstep.statemachine.simulation.Invariant.READER_IS_CORRECT_OR_MUST_RESYNC;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Record;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.statemachine.partition.PageSource;
import dev.lockstep.statemachine.replica.BatchLease;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Keeps the partition as a map, taking each page from whichever replica it is given. */
final class TableReader {
  enum Result {
    READ,
    VERIFIED,
    REPLICA_BEHIND,
    OVERTAKEN_BY_RETENTION,
    MUST_RESYNC
  }

  private final History history;
  private final Map<ByteString, Long> offsets = new HashMap<>();
  private Optional<Cursor> cursor = Optional.empty();
  private long firstOffset;
  private long next;

  /** A record that it skipped may have been superseded by any other below this. */
  private long highestEndSeen;

  TableReader(History history) {
    this.history = history;
  }

  Result readFrom(SimulatedReplica node, int maxBytes) {
    try (PageSource reader =
        cursor.isEmpty()
            ? node.log().reader(Isolation.ISOLATION_COMMITTED)
            : node.log().pageSource(next, Isolation.ISOLATION_COMMITTED, /* knowsKafka= */ false)) {
      if (cursor.isEmpty()) {
        begin(reader);
      }
      if (next < reader.startOffset()) {
        cursor = Optional.empty();
        return Result.OVERTAKEN_BY_RETENTION;
      }
      if (!LogReader.hasReached(reader.head(), cursor.orElseThrow()) || next > reader.endOffset()) {
        return Result.REPLICA_BEHIND;
      }
      if (reader.mayHaveMissedDelete(next, cursor.orElseThrow())) {
        cursor = Optional.empty();
        return Result.MUST_RESYNC;
      }
      take(reader.read(next, maxBytes, /* knowsKafka= */ false, BatchLease.COPYING));
      highestEndSeen = Math.max(highestEndSeen, reader.endOffset());
      return next < highestEndSeen ? Result.READ : prove();
    }
  }

  private void begin(PageSource reader) {
    Cursor fresh = reader.cursorAt(0);
    cursor = Optional.of(fresh);
    offsets.clear();
    next = reader.startOffset();
    highestEndSeen = 0;
    firstOffset = next;
    FRESH_READER_IS_SERVED.check(
        LogReader.hasReached(reader.head(), fresh) && !reader.mayHaveMissedDelete(next, fresh),
        "refused %s",
        fresh);
  }

  private void take(LogReader.Page page) {
    for (Record record : ReplicaContents.recordsOf(page, next)) {
      if (record.hasKey() && record.hasValue()) {
        offsets.put(record.getKey(), record.getOffset());
      } else if (record.hasKey()) {
        offsets.remove(record.getKey());
      }
    }
    next = page.nextOffset();
  }

  private Result prove() {
    for (ByteString key : history.keys()) {
      Optional<Long> expected = history.valueOf(key, firstOffset, next).map(Record::getOffset);
      Optional<Long> held = Optional.ofNullable(offsets.get(key));
      READER_IS_CORRECT_OR_MUST_RESYNC.check(
          held.equals(expected), "%s is at %s, not %s", key.toStringUtf8(), held, expected);
    }
    return Result.VERIFIED;
  }
}
