package dev.lockstep.statemachine.replica;

import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Progress;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.Slot;
import dev.lockstep.statemachine.store.StorageException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * State that is a function of the Raft entries applied to it and of nothing else.
 *
 * <p>One thread applies; any may read. If applying throws, memory may be ahead of the rows: discard
 * the object.
 */
public abstract class ReplicaState {
  /**
   * Where every group begins. Ratis discounts the vote of a replica with an empty log, and commits
   * one entry too many after an append with no predecessor; an imaginary entry 0 rules out both.
   */
  public static final Progress ORIGIN = Progress.newBuilder().setTerm(1).setIndex(0).build();

  private static final char PROGRESS = 'a';

  private final Slot slot;
  private volatile Progress progress;

  protected ReplicaState(Slot slot) {
    this.slot = slot;
    this.progress = progressOf(slot);
  }

  public static Progress progressOf(Slot slot) {
    try (RowCursor rows = slot.cursor()) {
      return rows.find(Keys.of(PROGRESS), Progress.parser()).orElse(ORIGIN);
    }
  }

  /** Readers see at least the effects of the entries up to here. */
  public final Progress progress() {
    return progress;
  }

  /** Applies one command, and returns a verdict for each of its operations. */
  public final List<Verdict> apply(long term, long index, Payload entry) {
    Progress.Builder next = advanceTo(term, index);
    Commands.Decoded decoded = Commands.decode(entry.bytes());
    // A new leader's clock may be behind the old one's.
    next.setTimeMs(Math.max(next.getTimeMs(), decoded.command().getTimeMs()));

    var rows = new RowBatch();
    var verdicts = new ArrayList<Verdict>(decoded.command().getOperationsCount());
    int position = decoded.payloadsStart();
    for (Operation operation : decoded.command().getOperationsList()) {
      Payload payload = entry.slice(position, operation.getPayloadBytes());
      verdicts.add(judge(operation, payload, next.getTimeMs(), rows));
      position += operation.getPayloadBytes();
    }
    commit(rows, next.build());
    return verdicts;
  }

  public final void applyMembership(long term, long index, Membership membership) {
    Progress.Builder next = advanceTo(term, index);
    commit(new RowBatch(), next.setMembership(membership).setMembershipIndex(index).build());
  }

  private Progress.Builder advanceTo(long term, long index) {
    if (index != progress.getIndex() + 1) {
      throw new IllegalStateException(
          "Entry " + index + " cannot follow entry " + progress.getIndex());
    }
    return progress.toBuilder().setTerm(term).setIndex(index);
  }

  private void commit(RowBatch rows, Progress next) {
    slot.write(rows.put(Keys.of(PROGRESS), next));
    publish();
    progress = next;
  }

  /** The state as it is now, for a replica that the Raft log no longer reaches. */
  public final SnapshotReader readSnapshot(EntryStore entries) {
    return new SnapshotReader(this, slot, entries);
  }

  /** Decides one operation, adding its effects to {@code rows}. A refusal is a verdict too. */
  protected abstract Verdict judge(
      Operation operation, Payload payload, long timeMs, RowBatch rows);

  /** Shows readers what was judged; the rows have been written. */
  protected abstract void publish();

  /** The value of the cursor's row as another node needs it; empty if the row is local. */
  protected Optional<byte[]> export(RowCursor row) {
    return Optional.of(row.value());
  }

  protected static StorageException unknown(Operation operation) {
    return new StorageException(
        "A command holds an operation ("
            + operation.getKindCase()
            + ") that this replica cannot apply. Upgrade this node.");
  }
}
