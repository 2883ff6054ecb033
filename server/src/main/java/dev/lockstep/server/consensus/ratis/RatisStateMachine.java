package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.state.Progress;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.DamagedStateException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftConfigurationProto;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftClientRequest;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.storage.FileInfo;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.apache.ratis.statemachine.TransactionContext;
import org.apache.ratis.statemachine.impl.BaseStateMachine;

/**
 * Hands Ratis's committed entries to a {@link ReplicaState}.
 *
 * <p>A failure to apply is thrown, which stops the replica. Returned as a failed future, Ratis
 * would log it and go on to the next entry.
 */
final class RatisStateMachine extends BaseStateMachine {
  /** The node's side of a replica. */
  interface Host {
    /** The bytes of a committed entry. */
    Payload entry(long index);

    /** Readers can now see the entry. Called on the apply thread: be brief. */
    void applied(long index);

    /** An entry could not be applied because stored bytes are damaged. The replica stops. */
    void damaged(DamagedStateException damage);
  }

  private final ReplicaState state;
  private final EntryStore entries;
  private final Host context;
  private final SnapshotInfo openedAt;

  RatisStateMachine(ReplicaState state, EntryStore entries, Host context) {
    this.state = state;
    this.entries = entries;
    this.context = context;
    Progress progress = state.progress();
    openedAt = new StoredSnapshot(TermIndex.valueOf(progress.getTerm(), progress.getIndex()));
    setLastAppliedTermIndex(openedAt.getTermIndex());
  }

  /** Tells Ratis where to resume. Later snapshots, and purging behind them, are the node's work. */
  @Override
  public SnapshotInfo getLatestSnapshot() {
    return openedAt;
  }

  @Override
  public TransactionContext preAppendTransaction(TransactionContext transaction) {
    if (transaction.getClientRequest().getMessage() instanceof Proposal proposal) {
      proposal.markLogged();
    }
    return transaction;
  }

  @Override
  public CompletableFuture<Message> applyTransaction(TransactionContext transaction) {
    LogEntryProto entry = transaction.getLogEntry();
    List<Verdict> verdicts;
    // The entry's address must stay good until the row that refers to it is written.
    try (EntryStore.Pin pin = entries.pin()) {
      verdicts = state.apply(entry.getTerm(), entry.getIndex(), context.entry(entry.getIndex()));
    } catch (DamagedStateException e) {
      context.damaged(e);
      throw e;
    }
    RaftClientRequest request = transaction.getClientRequest();
    if (request != null && request.getMessage() instanceof Proposal proposal) {
      proposal.decide(verdicts);
    }
    notifyTermIndexUpdated(entry.getTerm(), entry.getIndex());
    return CompletableFuture.completedFuture(Message.EMPTY);
  }

  @Override
  public void notifyConfigurationChanged(long term, long index, RaftConfigurationProto applied) {
    state.applyMembership(term, index, RaftConfigurations.fromRatis(applied));
  }

  @Override
  public void notifyTermIndexUpdated(long term, long index) {
    updateLastAppliedTermIndex(term, index);
    context.applied(index);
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
