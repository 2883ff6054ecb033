package dev.lockstep.statemachine.transfer;

import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.JournalReference;
import dev.lockstep.internal.state.Range;
import dev.lockstep.internal.state.Row;
import dev.lockstep.internal.state.Sums;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.DamagedBatchException;
import dev.lockstep.statemachine.batches.Digests;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowCursor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Fetches the batches of a range, checks them, and stores the payloads of the large ones. */
record RangeFetcher(Keyspace own, EntryStore entries, Optional<PayloadStore> payloads) {
  /** A read from the journal takes at least a block, so a smaller payload stays in its row. */
  private static final int MIN_STORED_BYTES = 4 << 10;

  /** The rows to stage. The caller holds a pin until they are written. */
  List<BatchRow> fetch(Range range, SnapshotSource source) {
    var batches = new ArrayList<CompletableFuture<BatchRow>>();
    long last = range.getLastOffset();
    Sums found = Digests.NOTHING;
    for (long next = range.getFirstOffset();
        next <= last && found.getBatches() < range.getSums().getBatches(); ) {
      List<Row> chunk = source.batches(next, last);
      if (chunk.isEmpty()) {
        break;
      }
      for (Row sent : chunk) {
        BatchRow row = parse(sent);
        // Written while the next chunk comes. If the digest then fails, no row refers to it.
        batches.add(store(row));
        found = Digests.plus(found, Digests.of(row));
        next = Keys.number(sent.getKey().toByteArray()) + 1;
      }
    }
    if (!found.equals(range.getSums())) {
      throw new DamagedBatchException(range, "do not match their digest at the source");
    }
    return batches.stream().map(CompletableFuture::join).toList();
  }

  private CompletableFuture<BatchRow> store(BatchRow row) {
    int length = row.getPayload().size();
    if (length < MIN_STORED_BYTES || payloads.isEmpty()) {
      return CompletableFuture.completedFuture(row);
    }
    BatchRow.Builder stored = row.toBuilder().clearLocation();
    return payloads
        .get()
        .store(row.getPayload())
        .thenApply(address -> JournalReference.newBuilder().setAddress(address).setLength(length))
        .thenApply(reference -> stored.setReference(reference).build());
  }

  /** Two replicas that are damaged in one range still make a whole one; the digest says if so. */
  private BatchRow parse(Row sent) {
    if (!sent.getValue().isEmpty()) {
      BatchRow row = RowCursor.parse(sent.getValue(), BatchRow.parser());
      return BatchRows.resolve(row.toBuilder().setPayload(row.getPayload()).build(), entries::read);
    }
    long last = Keys.number(sent.getKey().toByteArray());
    try (var view = new LogView(own, entries)) {
      return view.resolve(
          view.batchFrom(last)
              .orElseThrow(
                  () -> new DamagedBatchException(last, last, "are damaged at the source")));
    }
  }
}
