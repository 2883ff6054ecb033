package dev.lockstep.server.consensus.ratis;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.LogPosition;
import dev.lockstep.server.storage.journal.Vote;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.LogEntryProto.LogEntryBodyCase;
import org.apache.ratis.protocol.RaftGroupMemberId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.metrics.RaftLogMetricsBase;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.LogEntryHeader;
import org.apache.ratis.server.raftlog.RaftLogBase;
import org.apache.ratis.server.storage.RaftStorageMetadata;
import org.apache.ratis.statemachine.TransactionContext;
import org.jspecify.annotations.Nullable;

/**
 * A group's log in the journal, as Ratis sees it. Commands come back without their bytes: the
 * appenders and the state machine take those from the {@link GroupLog} itself.
 */
final class JournalRaftLog extends RaftLogBase {
  private final GroupLog log;
  private final Runnable onFlushed;
  private final Consumer<LogEntryProto> onTruncated;
  private final Consumer<LogEntryProto> onConfiguration;
  private final UnaryOperator<LogEntryProto> firstOfTerm;
  private final RaftLogMetricsBase metrics;

  JournalRaftLog(
      RaftGroupMemberId member,
      GroupLog log,
      long snapshotIndex,
      RaftProperties properties,
      Runnable onFlushed,
      Consumer<LogEntryProto> onTruncated,
      Consumer<LogEntryProto> onConfiguration,
      UnaryOperator<LogEntryProto> firstOfTerm) {
    super(member, () -> snapshotIndex, properties);
    this.log = log;
    this.onFlushed = onFlushed;
    this.onTruncated = onTruncated;
    this.onConfiguration = onConfiguration;
    this.firstOfTerm = firstOfTerm;
    metrics = new RaftLogMetricsBase(member);
  }

  /** Ratis wants to hear of the configurations that the snapshot does not cover. */
  @Override
  protected void openImpl(long snapshotIndex, Consumer<LogEntryProto> configurations) {
    replayConfigurations(snapshotIndex + 1, configurations);
  }

  private void replayConfigurations(long fromIndex, Consumer<LogEntryProto> configurations) {
    for (long index = fromIndex; index <= log.lastIndex(); index++) {
      if (log.isConfiguration(index)) {
        // It may have been purged this moment.
        Optional.ofNullable(get(index)).ifPresent(configurations);
      }
    }
  }

  @Override
  public @Nullable TermIndex getTermIndex(long index) {
    long term = log.termAt(index);
    return term == GroupLog.NO_TERM ? null : TermIndex.valueOf(term, index);
  }

  @Override
  public boolean contains(TermIndex entry) {
    return log.termAt(entry.getIndex()) == entry.getTerm();
  }

  @Override
  public @Nullable LogEntryProto get(long index) {
    if (log.isConfiguration(index)) {
      return log.read(index).map(entry -> RatisMessages.toRatis(index, entry)).orElse(null);
    }
    long term = log.termAt(index);
    return term == GroupLog.NO_TERM || index < getStartIndex()
        ? null
        : RatisMessages.bareCommand(term, index);
  }

  @Override
  public EntryWithData getEntryWithData(long index) {
    throw new UnsupportedOperationException("Only Ratis's own appenders ask for this");
  }

  @Override
  public LogEntryHeader[] getEntries(long startIndex, long endIndex) {
    var headers =
        new LogEntryHeader[(int) Math.max(0, Math.min(endIndex, getNextIndex()) - startIndex)];
    for (int i = 0; i < headers.length; i++) {
      long index = startIndex + i;
      headers[i] =
          LogEntryHeader.valueOf(
              getTermIndex(index),
              log.isConfiguration(index)
                  ? LogEntryBodyCase.CONFIGURATIONENTRY
                  : LogEntryBodyCase.STATEMACHINELOGENTRY);
    }
    return headers;
  }

  @Override
  public long getStartIndex() {
    return log.base().index() + 1;
  }

  @Override
  public long getNextIndex() {
    return log.lastIndex() + 1;
  }

  @Override
  public TermIndex getLastEntryTermIndex() {
    LogPosition last = log.last();
    return TermIndex.valueOf(last.term(), last.index());
  }

  @Override
  public long getFlushIndex() {
    return log.durableIndex();
  }

  /** The leader's append of a command, under the division's lock. Returns its index. */
  long appendCommand(long term, ByteString command) {
    long index = log.lastIndex() + 1;
    Futures.onDone(
        append(index, Entry.newBuilder().setTerm(term).setData(command).build()),
        (durable, failure) -> {
          // A failed write stops the node.
          if (failure == null) {
            onFlushed.run();
          }
        });
    return index;
  }

  /**
   * A follower's append, under the division's lock, if the call has only commands of its own term
   * and goes on where the log ends. Completes once they are durable, so for a heartbeat at once.
   */
  Optional<CompletableFuture<Void>> extend(AppendCall call) {
    checkLogState();
    if (!log.last().equals(new LogPosition(call.getPreviousTerm(), call.getPreviousIndex()))) {
      return Optional.empty();
    }
    if (call.getEntriesCount() == 0) {
      return Optional.of(CompletableFuture.completedFuture(null));
    }
    for (Entry entry : call.getEntriesList()) {
      if (entry.getConfiguration() || entry.getTerm() != call.getTerm()) {
        return Optional.empty();
      }
    }
    long index = call.getPreviousIndex();
    for (Entry entry : call.getEntriesList()) {
      var unused = append(++index, entry);
    }
    return Optional.of(log.whenDurable());
  }

  /** The leader's append of a configuration. */
  @Override
  protected CompletableFuture<Long> appendEntryImpl(
      LogEntryProto entry, @Nullable TransactionContext context) {
    checkLogState();
    Entry stored =
        RatisMessages.fromRatis(
            entry.getTerm() > log.last().term() ? firstOfTerm.apply(entry) : entry);
    long index = entry.getIndex();
    return append(index, stored)
        .thenApply(
            durable -> {
              onFlushed.run();
              return index;
            });
  }

  /** A follower's append. One future stands for all the entries, since they are synced in order. */
  @Override
  protected List<CompletableFuture<Long>> appendImpl(List<LogEntryProto> entries) {
    checkLogState();
    boolean overlaps = !entries.isEmpty() && entries.get(0).getIndex() <= log.lastIndex();
    for (LogEntryProto entry : entries) {
      // An entry that was purged, perhaps a moment ago, was committed and cannot differ.
      if (log.termAt(entry.getIndex()) != entry.getTerm() && entry.getIndex() >= getStartIndex()) {
        if (entry.getIndex() <= log.lastIndex()) {
          var unused = truncateImpl(entry.getIndex());
        }
        var unused = append(entry.getIndex(), RatisMessages.fromRatis(entry));
      }
    }
    if (overlaps) {
      // Ratis forgets those after a resent entry, and those that came with a truncation.
      replayConfigurations(Math.max(entries.get(0).getIndex(), getStartIndex()), onConfiguration);
    }
    // Also when every entry was here already: the first copy may still be waiting for its fsync.
    long lastIndex = log.lastIndex();
    return List.of(log.whenDurable().thenApply(durable -> lastIndex));
  }

  private CompletableFuture<Void> append(long index, Entry entry) {
    LogPosition last = log.last();
    if (index != last.index() + 1 || entry.getTerm() < last.term()) {
      throw new IllegalStateException(
          "Entry %s of term %s cannot follow %s".formatted(index, entry.getTerm(), last));
    }
    return log.append(entry);
  }

  @Override
  protected CompletableFuture<Long> truncateImpl(long fromIndex) {
    if (fromIndex <= getLastCommittedIndex()) {
      throw new IllegalStateException("Entry " + fromIndex + " is committed and must stay");
    }
    for (long index = fromIndex; index <= log.lastIndex(); index++) {
      onTruncated.accept(RatisMessages.bareCommand(log.termAt(index), index));
    }
    return log.truncate(fromIndex).thenApply(durable -> fromIndex);
  }

  @Override
  protected CompletableFuture<Long> purgeImpl(long index) {
    log.purge(index);
    return CompletableFuture.completedFuture(index);
  }

  @Override
  public CompletableFuture<Long> onSnapshotInstalled(long index) {
    throw new UnsupportedOperationException("A snapshot is installed while the group is closed");
  }

  @Override
  public void persistMetadata(RaftStorageMetadata metadata) throws IOException {
    try {
      log.saveVote(new Vote(metadata.getTerm(), metadata.getVotedFor().toString())).join();
    } catch (CompletionException e) {
      throw new IOException("Cannot save the vote", e.getCause());
    }
  }

  @Override
  public RaftStorageMetadata loadMetadata() {
    Vote vote = log.vote();
    return RaftStorageMetadata.valueOf(vote.term(), RaftPeerId.valueOf(vote.candidate()));
  }

  @Override
  public RaftLogMetricsBase getRaftLogMetrics() {
    return metrics;
  }
}
