package dev.lockstep.statemachine.replica;

import static dev.lockstep.api.v1.Reason.REASON_INTERNAL;

import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Progress;
import dev.lockstep.internal.state.ProgressOrBuilder;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowView;
import dev.lockstep.statemachine.store.StorageException;
import java.util.ArrayList;
import java.util.List;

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

  private final Keyspace keyspace;
  private volatile Progress progress;
  private int level;
  private long wallTimeMs;

  protected ReplicaState(Keyspace keyspace) {
    this.keyspace = keyspace;
    this.progress = progressOf(keyspace);
  }

  public static Progress progressOf(Keyspace keyspace) {
    return keyspace.find(Keys.of(PROGRESS), Progress.parser()).orElse(ORIGIN);
  }

  public static Progress progressOf(RowView rows) {
    return rows.find(Keys.of(PROGRESS), Progress.parser()).orElse(ORIGIN);
  }

  public static long wallTimeOf(ProgressOrBuilder progress) {
    return progress.hasWall() ? progress.getWall().getTimeMs() : progress.getTimeMs();
  }

  /** Whether the operation reads rows, which would not show what others in its entry have done. */
  public static boolean needsOwnEntry(Operation operation) {
    return switch (operation.getKindCase()) {
      case CONFIGURE, REQUEST_ROUND, TAKE_SNAPSHOT, COMPACT, EXPIRE, TRIM -> true;
      // A condition later in the entry would not see the restored keys.
      case RESTORE_BATCHES -> true;
      default -> false;
    };
  }

  /** Readers see at least the effects of the entries up to here. */
  public final Progress progress() {
    return progress;
  }

  /** Applies one command, and returns a verdict (a result) for each of its operations. */
  public final List<Verdict> apply(long term, long index, Payload entry) {
    return keyspace.exclusively(() -> applyCommand(term, index, entry));
  }

  private List<Verdict> applyCommand(long term, long index, Payload entry) {
    Progress.Builder next = advanceTo(term, index);
    Commands.Decoded decoded = Commands.decode(entry.bytes());
    // A new leader's clock may be behind the old one's.
    next.setTimeMs(Math.max(next.getTimeMs(), decoded.command().getTimeMs()));

    // A new leader may have older metadata, but the rules never go back.
    level = Math.max(next.getLevel(), decoded.command().getLevel());
    next.setLevel(level);
    if (level >= CommandLevels.V3) {
      next.setCommandIndex(index).clearWall();
      if (decoded.command().hasWall()) {
        next.setWall(decoded.command().getWall());
      }
    }
    wallTimeMs = wallTimeOf(next);

    var rows = new RowBatch();
    int count = decoded.command().getOperationsCount();
    var verdicts = new ArrayList<Verdict>(count);
    int position = decoded.payloadsStart();
    for (Operation operation : decoded.command().getOperationsList()) {
      Payload payload = entry.slice(position, operation.getPayloadBytes());
      verdicts.add(
          count == 1 || !needsOwnEntry(operation)
              ? judge(operation, payload, next.getTimeMs(), rows)
              : Rejections.refuse(REASON_INTERNAL, "The operation needs an entry to itself."));
      position += operation.getPayloadBytes();
    }
    commit(rows, next.build());
    return verdicts;
  }

  public final void applyMembership(long term, long index, Membership membership) {
    Progress.Builder next = advanceTo(term, index);
    // Each new leader commits the configuration again, which is no change.
    if (!membership.equals(progress.getMembership())) {
      onMembershipChange();
    }
    keyspace.exclusively(
        () ->
            commit(
                new RowBatch(), next.setMembership(membership).setMembershipIndex(index).build()));
  }

  private Progress.Builder advanceTo(long term, long index) {
    if (index != progress.getIndex() + 1) {
      throw new IllegalStateException(
          "Entry " + index + " cannot follow entry " + progress.getIndex());
    }
    return progress.toBuilder().setTerm(term).setIndex(index);
  }

  private void commit(RowBatch rows, Progress next) {
    beforeCommit(rows);
    write(rows.put(Keys.of(PROGRESS), next));
    publish();
    progress = next;
  }

  /** The level of {@link CommandLevels} whose rules apply to this entry; 0 for the first level. */
  protected final int level() {
    return level;
  }

  /** The entry's wall-clock time, for display. Ages count by the Raft group's time instead. */
  protected final long wallTimeMs() {
    return wallTimeMs;
  }

  /** Applies one operation, adding its effects to {@code rows}. A refusal is a verdict too. */
  protected abstract Verdict judge(
      Operation operation, Payload payload, long timeMs, RowBatch rows);

  /** Stores all the rows of one entry. */
  protected void write(RowBatch rows) {
    keyspace.write(rows);
  }

  /** Makes the applied entry visible to readers. Its rows have been written. */
  protected abstract void publish();

  /** The entry being applied is a configuration with other members than the last. */
  protected void onMembershipChange() {}

  /** Adds the rows that are written once for each entry. */
  protected void beforeCommit(RowBatch rows) {}

  protected static StorageException unknown(Operation operation) {
    return new StorageException(
        "A command holds an operation ("
            + operation.getKindCase()
            + ") that this replica cannot apply. Upgrade this node.");
  }
}
