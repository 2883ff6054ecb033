package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Invariant.DIGESTS_MATCH_WHAT_IS_STORED;
import static dev.lockstep.statemachine.simulation.Invariant.REFERENCES_ARE_ACCOUNTED_FOR;

import com.google.common.hash.HashCode;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Snapshot;
import dev.lockstep.internal.state.Sums;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.Digests;
import dev.lockstep.statemachine.batches.JournalReferences;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.batches.StoredRecords;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowCursor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads out what a member stores, and checks that it agrees with itself. */
final class ReplicaContents {
  /** The hash is of the rows themselves, so that it does not rest on the digest being right. */
  record Fingerprint(Snapshot snapshot, HashCode rows) {}

  private ReplicaContents() {}

  static Fingerprint fingerprint(SimulatedReplica node) {
    Hasher hasher = Hashing.murmur3_128().newHasher();
    Sums sums = Digests.NOTHING;
    var referred = new HashMap<Integer, Long>();
    var references = new JournalReferences(node.keyspace(), node.journal);
    try (LogView view = node.log().view();
        RowCursor rows =
            view.rows().between(Keys.of(Keys.FIRST_REPLICATED), Keys.after(Keys.LAST_REPLICATED))) {
      for (; rows.hasRow(); rows.next()) {
        hasher.putBytes(rows.key());
        if (rows.hasRowOf(BatchRows.BATCH)) {
          BatchRow row = rows.value(BatchRow.parser());
          references.countBytes(row, referred);
          sums = Digests.plus(sums, Digests.of(row));
          // Resolving checks the bytes against the checksum, which is hashed in their place.
          hasher.putBytes(view.resolve(row).toBuilder().clearLocation().build().toByteArray());
        } else {
          hasher.putBytes(rows.value());
        }
      }
      DIGESTS_MATCH_WHAT_IS_STORED.checkEqual(view.head().getSums(), sums, "the head's sum");
      view.checkRangesAddUp();
      checkSegmentCounts(node.segmentCounts(), referred);
      return new Fingerprint(view.snapshot(), hasher.hash());
    }
  }

  private static void checkSegmentCounts(
      Map<Integer, Long> segmentCounts, Map<Integer, Long> referred) {
    referred.forEach(
        (segment, bytes) ->
            REFERENCES_ARE_ACCOUNTED_FOR.check(
                segmentCounts.getOrDefault(segment, 0L) >= bytes,
                "%s for %s",
                segmentCounts,
                referred));
  }

  /** All that a reader would get. */
  static List<Record> records(SimulatedReplica node) {
    try (LogReader reader = node.log().reader(Isolation.ISOLATION_COMMITTED)) {
      var records = new ArrayList<Record>();
      // A page ends early within a large batch that a trim has cut.
      for (long next = reader.startOffset(); next < reader.endOffset(); ) {
        LogReader.Page page = reader.read(next, Integer.MAX_VALUE);
        records.addAll(recordsOf(page, next));
        next = page.nextOffset();
      }
      return records;
    }
  }

  static List<Record> recordsOf(LogReader.Page page, long from) {
    var records = new ArrayList<Record>();
    page.batches().forEach(batch -> StoredRecords.decode(batch).forEach(records::add));
    records.removeIf(record -> record.getOffset() < from);
    return records;
  }

  static int countRows(SimulatedReplica node, char kind) {
    int count = 0;
    try (RowCursor rows = node.keyspace().cursor()) {
      for (rows.seek(Keys.of(kind)); rows.hasRowOf(kind); rows.next()) {
        count++;
      }
    }
    return count;
  }
}
