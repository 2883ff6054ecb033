package dev.lockstep.statemachine.partition;

import dev.lockstep.internal.state.Append;
import dev.lockstep.internal.state.Appended;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.JournalReference;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.Slot;
import java.util.Optional;

/** One replica of a partition. It gives each batch its offsets, once. */
public final class PartitionLog extends ReplicaState {
  /** Below this, a second write costs less than a scattered read from the journal later. */
  static final int MIN_REFERENCED_BYTES = 16 << 10;

  private static final char HEAD = 'h';

  private final Slot slot;
  private final EntryStore entries;
  private final ProducerTable producers;
  private final JournalReferences references;
  private final LogHead.Builder head;
  private volatile LogHead published;

  public PartitionLog(Slot slot, EntryStore entries) {
    super(slot);
    this.slot = slot;
    this.entries = entries;
    references = new JournalReferences(slot, entries);
    try (RowCursor rows = slot.cursor()) {
      published = rows.find(Keys.of(HEAD), LogHead.parser()).orElse(LogHead.getDefaultInstance());
      producers = new ProducerTable(rows, published.getHighestExpiredProducerId());
    }
    head = published.toBuilder();
  }

  /** The log as it is now. Later appends do not show in the reader. */
  public LogReader reader() {
    return new LogReader(slot, entries, published);
  }

  @Override
  protected Verdict judge(Operation operation, Payload payload, long timeMs, RowBatch rows) {
    if (!operation.hasAppend()) {
      throw unknown(operation);
    }
    Append append = operation.getAppend();
    producers.expire(timeMs - append.getProducerExpiryMs(), rows);
    Optional<Verdict> intercepted =
        append.hasProducer()
            ? producers.intercept(append.getProducer(), append.getBatch())
            : Optional.empty();
    Verdict verdict = intercepted.orElseGet(() -> append(append, payload, timeMs, rows));
    rows.put(Keys.of(HEAD), head.setHighestExpiredProducerId(producers.highestExpiredId()).build());
    return verdict;
  }

  private Verdict append(Append append, Payload payload, long timeMs, RowBatch rows) {
    BatchHeader batch = append.getBatch();
    Appended appended =
        Appended.newBuilder().setBaseOffset(head.getEndOffset()).setAppendTimeMs(timeMs).build();
    long newest = Math.max(batch.getMaxTimestampMs(), batch.getTakesAppendTime() ? timeMs : 0);
    head.setEndOffset(Math.addExact(head.getEndOffset(), batch.getRecordCount()))
        .setTimestampCeilingMs(Math.max(head.getTimestampCeilingMs(), newest));

    BatchRow row =
        locate(payload)
            .setHeader(batch)
            .setBaseOffset(appended.getBaseOffset())
            .setAppendTimeMs(timeMs)
            .setTimestampCeilingMs(head.getTimestampCeilingMs())
            .build();
    rows.put(BatchRows.keyAt(BatchRows.lastOffset(row)), row);
    if (row.hasReference()) {
      references.add(row, rows);
    }
    if (append.hasProducer()) {
      producers.record(append.getProducer(), batch, appended, rows);
    }
    return Verdict.newBuilder().setAppended(appended).build();
  }

  private static BatchRow.Builder locate(Payload payload) {
    int length = payload.bytes().size();
    return length < MIN_REFERENCED_BYTES
        ? BatchRow.newBuilder().setPayload(payload.bytes())
        : BatchRow.newBuilder()
            .setReference(
                JournalReference.newBuilder().setAddress(payload.address()).setLength(length));
  }

  @Override
  protected void publish() {
    published = head.build();
  }

  @Override
  protected Optional<byte[]> export(RowCursor row) {
    return switch (Keys.kind(row.key())) {
      case JournalReferences.SEGMENT_USE -> Optional.empty();
      case BatchRows.BATCH ->
          Optional.of(BatchRows.resolve(row.value(BatchRow.parser()), entries).toByteArray());
      default -> super.export(row);
    };
  }
}
