package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.state.Progress;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.DamagedStateException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.ratis.proto.RaftProtos.RaftConfigurationProto;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.storage.FileInfo;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.apache.ratis.statemachine.TransactionContext;
import org.apache.ratis.statemachine.impl.BaseStateMachine;

/**
 * Hands Ratis's committed entries to a {@link ReplicaState}.
 *
 * <p>A failure to apply is thrown, which stops the replica.
 */
final class RatisStateMachine extends BaseStateMachine {
  /** The node's side of a replica. */
  interface Host {

    /** Readers can now see the entry. Called on the apply thread: be brief. */
    void applied(long index, List<Verdict> verdicts);

    /** An entry could not be applied because stored bytes are damaged. The replica stops. */
    void damaged(DamagedStateException damage);
  }

  private final ReplicaState state;
  private final GroupLog log;
  private final EntryStore entries;
  private final Host context;
  private final SnapshotInfo openedAt;

  RatisStateMachine(ReplicaState state, GroupLog log, EntryStore entries, Host context) {
    this.log = log;
    this.state = state;
    this.entries = entries;
    this.context = context;
    Progress progress = state.progress();
    openedAt = new StoredSnapshot(TermIndex.valueOf(progress.getTerm(), progress.getIndex()));
  }

  /** Tells Ratis where to resume. Later snapshots, and purging behind them, are the node's work. */
  @Override
  public SnapshotInfo getLatestSnapshot() {
    return openedAt;
  }

  @Override
  public TermIndex getLastAppliedTermIndex() {
    Progress progress = state.progress();
    return TermIndex.valueOf(progress.getTerm(), progress.getIndex());
  }

  /** Ratis's way to {@link #applyTransaction} would build a request and a reply for each entry. */
  boolean applyIfCommand(long index) {
    if (log.isConfiguration(index)) {
      return false;
    }
    List<Verdict> verdicts;
    // The entry's address must stay good until the row that refers to it is written.
    try (EntryStore.Pin pin = entries.pin()) {
      verdicts = state.apply(log.termAt(index), index, log.take(index));
    } catch (DamagedStateException e) {
      context.damaged(e);
      throw e;
    }
    context.applied(index, verdicts);
    return true;
  }

  @Override
  public CompletableFuture<Message> applyTransaction(TransactionContext transaction) {
    throw new UnsupportedOperationException("Commands are applied by applyIfCommand");
  }

  @Override
  public void notifyConfigurationChanged(long term, long index, RaftConfigurationProto applied) {
    state.applyMembership(term, index, RaftConfigurations.fromRatis(applied));
  }

  @Override
  public void notifyTermIndexUpdated(long term, long index) {
    context.applied(index, List.of());
  }

  /** A snapshot is RocksDB's own durable state, so it has no files to list. */
  private record StoredSnapshot(TermIndex termIndex) implements SnapshotInfo {
    @Override
    public TermIndex getTermIndex() {
      return termIndex;
    }

    @Override
    public List<FileInfo> getFiles() {
      return List.of();
    }
  }
}
