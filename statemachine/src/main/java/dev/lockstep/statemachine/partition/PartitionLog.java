package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_REPLICAS;
import static dev.lockstep.api.v1.Reason.REASON_OFFSET_OUT_OF_RANGE;
import static dev.lockstep.statemachine.replica.Rejections.refuse;

import com.google.common.annotations.VisibleForTesting;
import com.google.common.collect.EvictingQueue;
import com.google.common.collect.Queues;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Append;
import dev.lockstep.internal.state.Appended;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Compact;
import dev.lockstep.internal.state.JournalReference;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Policy;
import dev.lockstep.internal.state.ProducerRow;
import dev.lockstep.internal.state.RestoreBatches;
import dev.lockstep.internal.state.Round;
import dev.lockstep.internal.state.Snapshot;
import dev.lockstep.internal.state.Sums;
import dev.lockstep.internal.state.TakeSnapshot;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.Digests;
import dev.lockstep.statemachine.batches.JournalReferences;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.batches.LogWriter;
import dev.lockstep.statemachine.compaction.CompactionGate;
import dev.lockstep.statemachine.compaction.CompactionPlan;
import dev.lockstep.statemachine.compaction.CompactionRounds;
import dev.lockstep.statemachine.compaction.IndexUpdater;
import dev.lockstep.statemachine.compaction.KeyIndex;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.statemachine.transactions.PartitionTransactions;
import dev.lockstep.wire.ApiException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The state machine of one partition replica. It assigns each batch its offsets exactly once. */
public final class PartitionLog extends ReplicaState {
  /**
   * Below this, a second write costs less than a scattered read from the journal later. A full
   * batch of Kafka's default producer, just under 16 KiB, must be above it.
   */
  static final int MIN_REFERENCED_BYTES = 12 << 10;

  /** A comparison, a verification and a repair may each have taken one at about the same time. */
  private static final int RECENT_SNAPSHOTS = 4;

  private static final Verdict DONE = Verdict.getDefaultInstance();

  private final Keyspace keyspace;
  private final long generation;
  private final EntryStore entries;
  private final LogHead.Builder head;
  private final ProducerTable producers;
  private final LogWriter writer;
  private final CompactionRounds rounds;
  private final IndexUpdater index;
  private final AppendConditions conditions;
  private final PartitionRestore restore;
  private final PartitionTransactions transactions;
  private final Optional<CoordinatorHook> coordinator;
  private final CutLeases leases;
  private final Queue<Snapshot> recentSnapshots =
      Queues.synchronizedQueue(EvictingQueue.create(RECENT_SNAPSHOTS));
  private volatile LogHead published;

  /** In the entry being applied, as the key index counts them. */
  private long appendedBytes;

  /** Opens a data partition. */
  public PartitionLog(Keyspace keyspace, EntryStore entries) {
    this(keyspace, entries, Optional.empty(), CompactionGate.EVERY_MEMBER);
  }

  /** Opens a partition of {@code @coordinators}. */
  public PartitionLog(Keyspace keyspace, EntryStore entries, CoordinatorHook.Loader loader) {
    this(keyspace, entries, Optional.of(loader), CompactionGate.EVERY_MEMBER);
  }

  @VisibleForTesting
  PartitionLog(
      Keyspace keyspace,
      EntryStore entries,
      Optional<CoordinatorHook.Loader> loader,
      CompactionGate gate) {
    super(keyspace);
    this.keyspace = keyspace;
    this.entries = entries;
    generation = keyspace.generation();
    try (var view = new LogView(keyspace, entries);
        RowCursor rows = keyspace.cursor()) {
      published = view.head();
      head = published.toBuilder();
      transactions = new PartitionTransactions(rows, head);
      producers =
          new ProducerTable(
              rows, published.getHighestExpiredProducerId(), transactions, this::level);
      coordinator = loader.map(present -> present.load(rows, transactions));
      leases = new CutLeases(rows, head, transactions);
    }
    writer = new LogWriter(head, new JournalReferences(keyspace, entries));
    rounds = new CompactionRounds(head, writer, gate);
    index = new IndexUpdater(keyspace, this::view);
    conditions = new AppendConditions(head, index, () -> new LogView(keyspace, entries));
    restore = new PartitionRestore(head, writer, PartitionLog::locate);
  }

  /** As of the last entry applied. It costs nothing. */
  public LogHead head() {
    return published;
  }

  /** Throws {@link StateClosedException} once a transfer has begun to replace the rows. */
  public LogView view() {
    return ofThisGeneration(new LogView(keyspace, entries), LogView::close);
  }

  /** Checked afterwards, or a reader that was slow to get here could see half of a merge. */
  private <T> T ofThisGeneration(T view, Consumer<T> close) {
    if (keyspace.generation() != generation) {
      close.accept(view);
      throw new StateClosedException();
    }
    return view;
  }

  /** The log as it is now. Later entries do not show in the reader. */
  public LogReader reader(Isolation isolation) {
    return new LogReader(view(), isolation);
  }

  /** As {@link #reader}, for one page from the offset. It is cheaper near the end of the log. */
  public PageSource pageSource(long offset, Isolation isolation, boolean knowsKafka) {
    Optional<PageSource> tail = TailReader.from(offset, knowsKafka, keyspace, entries);
    return tail.isPresent() ? ofThisGeneration(tail.get(), PageSource::close) : reader(isolation);
  }

  public PartitionTransactions transactions() {
    return transactions;
  }

  /** Empty unless this is a partition of {@code @coordinators}. */
  public Optional<CoordinatorHook> coordinator() {
    return coordinator;
  }

  /** The producers that the partition remembers. Blocks. */
  public List<ProducerRow> producers() {
    var all = new ArrayList<ProducerRow>();
    try (RowCursor rows = keyspace.cursor()) {
      rows.forEach(ProducerTable.PRODUCER, ProducerRow.parser(), all::add);
    }
    return all;
  }

  public CutLeases leases() {
    return leases;
  }

  public IndexUpdater index() {
    return index;
  }

  /** Where the round's next step should end, which is {@link CompactionRounds#prepare prepared}. */
  public long prepareStep() {
    try (LogView view = view()) {
      long before = CompactionPlan.nextStop(view, view.head().getCleaning().getRound());
      rounds.prepare(view, before);
      return before;
    }
  }

  public void discardPreparedStep() {
    rounds.discardPrepared();
  }

  /** The snapshot of the state after the entry, if one was taken and is still remembered. */
  public Optional<Snapshot> snapshotAt(long entry) {
    Round round = published.getCleaning().getRound();
    return Stream.concat(
            Stream.of(recentSnapshots.toArray(new Snapshot[0])),
            Stream.of(round.getSnapshot()).filter(drafted -> round.hasSnapshot()))
        .filter(snapshot -> snapshot.getIndex() == entry)
        .findFirst();
  }

  @Override
  protected Verdict judge(Operation operation, Payload payload, long timeMs, RowBatch rows) {
    if (operation.hasAppend()) {
      return append(operation.getAppend(), payload, timeMs, rows);
    }
    if (operation.hasMark()) {
      if (transactions.mark(operation.getMark(), progress().getIndex() + 1, rows)) {
        coordinator.ifPresent(hook -> hook.onTransactionEnded(operation.getMark(), rows));
      }
      return DONE;
    }
    if (operation.hasCoordinate()) {
      // No release proposes one to a data partition. Refusing it would differ silently from 0.1.0.
      return coordinator
          .orElseThrow(() -> unknown(operation))
          .apply(
              operation.getCoordinate(),
              new ApplyContext(progress().getIndex() + 1, timeMs, level(), rows));
    }
    if (operation.hasRestoreBatches()) {
      return restore(operation.getRestoreBatches(), payload, timeMs, rows);
    }
    try (LogView view = view()) {
      switch (operation.getKindCase()) {
        case CONFIGURE -> configure(operation.getConfigure(), rows);
        case EXPIRE ->
            dropBefore(
                view,
                Math.min(Retention.firstKept(view, timeMs), leases.expiryLimit(timeMs, rows)),
                rows);
        case CHANGE_HOLD -> {
          return leases.apply(operation.getChangeHold(), view, timeMs, rows);
        }
        case SET_RESTORING -> restore.finish(timeMs);
        case RECOVER -> head.setRecoveries(head.getRecoveries() + 1);
        case REQUEST_ROUND -> rounds.request(progress().getIndex() + 1, wallTimeMs());
        case TAKE_SNAPSHOT -> {
          return takeSnapshot(view, operation.getTakeSnapshot(), timeMs, rows);
        }
        case COMPACT -> {
          return compact(operation.getCompact(), timeMs, rows);
        }
        case TRIM -> {
          return trim(view, operation.getTrim().getBeforeOffset(), rows);
        }
        default -> throw unknown(operation);
      }
      return DONE;
    }
  }

  private Verdict append(Append append, Payload payload, long timeMs, RowBatch rows) {
    producers.expire(timeMs - append.getProducerExpiryMs(), timeMs, rows);
    Optional<Transaction> transaction = PartitionTransactions.transactionOf(append);
    boolean opens = transaction.filter(named -> !transactions.isOpen(named)).isPresent();
    // Deduplication comes first: a retried batch was stored, even if its condition now fails.
    Optional<Verdict> notAppended =
        transaction
            .flatMap(named -> transactions.refusal(named, append.getEnlistment()))
            .or(() -> append.hasProducer() ? producers.check(append, opens) : Optional.empty())
            .or(restore::refusalOfAppend)
            .or(() -> conditions.refusal(append, payload.bytes()));
    if (notAppended.isPresent()) {
      return notAppended.get();
    }
    BatchRow.Builder draft = locate(payload).setHeader(append.getBatch()).setAppendTimeMs(timeMs);
    if (wallTimeMs() != timeMs) {
      draft.setOriginalTimeMs(wallTimeMs());
    }
    transaction.ifPresent(
        named -> draft.setTransaction(transactions.enter(named, append.getEnlistment(), rows)));
    BatchRow row = writer.append(draft, rows);
    conditions.noteAppended(row, payload.bytes());
    appendedBytes +=
        IndexUpdater.bytesOf(
            append.getBatch().getUncompressedBytes(), append.getBatch().getRecordCount());
    Appended appended =
        Appended.newBuilder()
            .setBaseOffset(row.getBaseOffset())
            .setAppendTimeMs(wallTimeMs())
            .build();
    if (append.hasProducer()) {
      producers.record(append, appended, timeMs, rows);
    }
    return Verdict.newBuilder().setAppended(appended).build();
  }

  private Verdict restore(RestoreBatches chunk, Payload payload, long timeMs, RowBatch rows) {
    Sums before = head.getSums();
    Verdict verdict = restore.apply(chunk, payload, timeMs, level(), rows);
    Sums added = Digests.minus(head.getSums(), before);
    appendedBytes += IndexUpdater.bytesOf(added.getUncompressedBytes(), added.getRecords());
    return verdict;
  }

  private static BatchRow.Builder locate(Payload payload) {
    int length = payload.bytes().size();
    return length < MIN_REFERENCED_BYTES
        ? BatchRow.newBuilder().setPayload(payload.bytes())
        : BatchRow.newBuilder()
            .setReference(
                JournalReference.newBuilder().setAddress(payload.address()).setLength(length));
  }

  private void configure(Policy policy, RowBatch rows) {
    if (policy.getRevision() > head.getPolicy().getRevision()) {
      if (head.getPolicy().getCompact() && !policy.getCompact()) {
        KeyIndex.clear(rows);
      }
      head.setPolicy(policy);
      // Its limits were computed from the old settings.
      rounds.abandon();
    }
  }

  private Verdict takeSnapshot(LogView view, TakeSnapshot command, long timeMs, RowBatch rows) {
    Snapshot snapshot = view.snapshot();
    recentSnapshots.add(snapshot);
    if (command.getForRound()) {
      rounds.draft(view, snapshot, timeMs);
      leases.limitRound(timeMs, rows);
    }
    return Verdict.newBuilder().setSnapshot(snapshot).build();
  }

  private Verdict compact(Compact step, long timeMs, RowBatch rows) {
    Optional<String> refusalReason = rounds.refusalReason(step, progress().getMembership());
    if (refusalReason.isPresent()) {
      return refuse(REASON_NOT_ENOUGH_REPLICAS, refusalReason.get());
    }
    // The index is there already, unless it was dropped after this replica acknowledged the round.
    index.catchUpTo(head.getCleaning().getRound().getLimit());
    try (LogView indexed = view()) {
      rounds.take(indexed, step, timeMs, wallTimeMs(), rows);
    }
    return DONE;
  }

  private Verdict trim(LogView view, long before, RowBatch rows) {
    if (before > view.stableOffset()) {
      String message =
          before > head.getEndOffset()
              ? "Cannot trim up to offset %s: the log ends at %s."
                  .formatted(before, head.getEndOffset())
              : "Cannot trim up to offset %s: a transaction is open from %s."
                  .formatted(before, view.stableOffset());
      return refuse(
          ApiException.describe(REASON_OFFSET_OUT_OF_RANGE, message)
              .setStartOffset(head.getStartOffset())
              .setEndOffset(view.stableOffset()));
    }
    dropBefore(view, before, rows);
    return DONE;
  }

  private void dropBefore(LogView view, long offset, RowBatch rows) {
    // Or a look-up under way could find a key's record gone, and have to start again.
    if (head.getPolicy().getCompact() && offset > head.getStartOffset()) {
      index.catchUpIfNear();
    }
    writer.dropBefore(view, offset, rows);
  }

  @Override
  protected void write(RowBatch rows) {
    keyspace.writeBuffered(rows);
  }

  @Override
  protected void onMembershipChange() {
    rounds.abandon();
  }

  @Override
  protected void beforeCommit(RowBatch rows) {
    head.setHighestExpiredProducerId(producers.highestExpiredId());
    rows.put(Keys.of(BatchRows.HEAD), head.build());
  }

  @Override
  protected void publish() {
    conditions.forgetAppended();
    published = head.build();
    if (appendedBytes > 0) {
      boolean compacted = published.getPolicy().getCompact();
      keyspace.appends().add(appendedBytes, compacted);
      if (compacted) {
        index.noteAppended(appendedBytes);
      }
    }
    appendedBytes = 0;
  }
}
