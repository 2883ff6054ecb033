package dev.lockstep.server.replica.repair;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Sets;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.server.cluster.LeaderClient;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.replica.verification.DigestVote;
import dev.lockstep.server.replica.verification.RangeVerifier;
import dev.lockstep.server.runtime.concurrent.Throttle;
import dev.lockstep.server.storage.disk.DiskReserve;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.transport.Connection;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.compaction.KeyIndex;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.transfer.ConflictingBatches;
import dev.lockstep.statemachine.transfer.PayloadStore;
import dev.lockstep.statemachine.transfer.SnapshotTransfer;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Repairs one replica, or catches it up. Its Raft log, term and vote are kept, and it stays in its
 * group but for the moment in which its state is exchanged.
 */
record ReplicaRepair(
    Replicas replicas,
    Journal journal,
    StateStore store,
    PeerTransport transport,
    Throttle throttle,
    Executor fetchers,
    SupersededRecords superseded,
    DiskReserve reserve) {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicaRepair.class);

  /** After a pass this short, the source's Raft log surely still reaches the state fetched. */
  private static final long SHORT_PASS_BYTES = 16 << 20;

  private static final Duration SHORT_PASS_TIME = Duration.ofSeconds(1);

  /** Neither node can delete a segment during a pass, so a long one is cut into several. */
  private static final Duration PASS_TIME = Duration.ofSeconds(3);

  private static final Duration UNLIMITED = ChronoUnit.FOREVER.getDuration();
  private static final Duration LEADER_WAIT = Duration.ofSeconds(5);

  /** Waits until the bytes that were fetched earlier have had their time. */
  void awaitTurn(long group) {
    checkWanted(group);
    throttle.admit(0, () -> checkWanted(group));
  }

  /** A cancelled move deletes its replica, whose transfer should not hold a thread any longer. */
  private void checkWanted(long group) {
    if (replicas.spec(group).isEmpty()) {
      throw new StateClosedException();
    }
  }

  /** How far the group has committed, as its leader confirms with a quorum. */
  long committedIndex(long group) throws IOException {
    String leader =
        replicas
            .leaders()
            .of(group)
            .orElseThrow(() -> new IOException("The Raft group has no leader."))
            .member();
    return LeaderClient.readIndexAt(transport.rpc(), leader, group, LEADER_WAIT).join();
  }

  /**
   * Takes the source's state, fetching the ranges that differ. Returns how many bytes those were.
   */
  long fetch(long group, DigestVote vote, String source, boolean repair, long atLeast)
      throws IOException {
    // Asking for the log of a replica that was deleted would bring it back.
    var unused = keyspace(group);
    // Until then the node may go back to a release that would delete the segments of staged rows.
    Optional<PayloadStore> payloads =
        transport.allKnow(CommandLevels.V3)
            ? Optional.of(journal.log(group)::storeFetched)
            : Optional.empty();
    var transfer =
        new SnapshotTransfer(store, group, journal.entries(), payloads, fetchers, repair);
    var clock = Stopwatch.createStarted();
    Staged last = stageAll(transfer, group, source, atLeast);
    long total = last.bytes();
    // The backlog is throttled, so its size says nothing of how much was written meanwhile.
    boolean stale = total > SHORT_PASS_BYTES || clock.elapsed().compareTo(SHORT_PASS_TIME) > 0;
    for (long before = Long.MAX_VALUE; stale; before = last.bytes()) {
      last = stageAll(transfer, group, source, atLeast);
      total += last.bytes();
      stale = last.bytes() > SHORT_PASS_BYTES && last.bytes() < before;
    }

    reserve.checkRoomToBorrow(transfer.bytesToMerge());
    replicas.suspend(group);
    try {
      if (minIndex(group) != last.applied()) {
        total += pass(transfer, group, source, minIndex(group), UNLIMITED);
      }
      checkConflicts(transfer, group, vote);
      transfer.markUnconfirmedBy(
          Sets.difference(vote.unconfirmed(source), Set.of(transport.selfId())));
      transfer.install();
      if (repair) {
        markRepaired(group, Damage.Kind.ROWS_LOST);
      }
    } finally {
      replicas.resume(group);
    }
    return total;
  }

  /** What passes have fetched, and the replica's {@link #minIndex} before the last of them. */
  private record Staged(long bytes, long applied) {}

  /** Takes passes until one is complete. */
  private Staged stageAll(SnapshotTransfer transfer, long group, String source, long atLeast)
      throws IOException {
    long bytes = 0;
    long applied;
    do {
      // Earlier bytes are waited out first, or the source's snapshot would age meanwhile.
      awaitTurn(group);
      applied = minIndex(group);
      bytes += pass(transfer, group, source, Math.max(applied, atLeast), PASS_TIME);
    } while (!transfer.isComplete());
    return new Staged(bytes, applied);
  }

  /** Intact records give way only to a majority's, and even then a copy of them is kept. */
  private void checkConflicts(SnapshotTransfer transfer, long group, DigestVote vote)
      throws IOException {
    if (replicas.health().hasLostRows(group)) {
      return;
    }
    try (ConflictingBatches conflicts = transfer.conflicts()) {
      Optional<BatchRow> first = conflicts.batches().findFirst();
      if (first.isEmpty()) {
        return;
      }
      if (!vote.hasMajority() && !replicas.health().has(group, Damage.Kind.OUTVOTED)) {
        throw new IOException(
            "It has other records from offset %s, and no third replica says which are right."
                .formatted(first.get().getBaseOffset()));
      }
      LOG.error(
          "The replica of {} takes a majority's records from offset {}. Its own are kept in {}",
          replicas.spec(group).orElseThrow(StateClosedException::new).name(),
          first.get().getBaseOffset(),
          superseded.keep(group, first.get(), conflicts));
    }
  }

  private long pass(
      SnapshotTransfer transfer, long group, String source, long minIndex, Duration time)
      throws IOException {
    Connection connection = transport.peer(source).orElseThrow().openBulk();
    try (var remote =
        new RemoteSnapshotSource(
            connection,
            group,
            minIndex,
            time,
            throttle,
            () -> checkWanted(group),
            bytes -> replicas.noteFetched(group, bytes),
            () -> checkRoomToFetch(group))) {
      return transfer.stage(remote);
    }
  }

  /** Asked before each chunk of batches. What is staged stays, and the next attempt goes on. */
  private void checkRoomToFetch(long group) {
    if (reserve.bytesAbove() >= store.unflushedBytes()) {
      return;
    }
    // So near the reserve, only what has reached the disk shows whether there is room.
    store.flush();
    // Otherwise a disk that is full of what the group has since removed would stay so.
    if (storedBytes(store.staging(group)) < storedBytes(keyspace(group))) {
      reserve.checkRoomToBorrow(1);
    } else {
      reserve.checkUntouched();
    }
  }

  private long storedBytes(Keyspace keyspace) {
    try (var view = new LogView(keyspace, journal.entries())) {
      return view.head().getSums().getBytes();
    }
  }

  /**
   * An older state could be one that the log, as it is or is about to be purged, does not follow.
   */
  private long minIndex(long group) {
    long base = journal.log(group).base().index();
    long opened = replicas.get(group).map(Replica::appliedIndex).orElse(0L);
    return Math.max(
        Math.max(base, opened), replicas.health().hasLostRows(group) ? 0 : applied(group));
  }

  /**
   * For damage that needs no other replica: it was in the key index or in an applied entry, or it
   * has been trimmed away; and for a dispute whose other side is no member any more. Returns false
   * if the replica's digest was contradicted meanwhile, which no reading of its own bytes can
   * answer.
   *
   * @throws DamagedStateException if there is more
   */
  boolean repairLocally(long group, Damage.Kind worstRepaired) throws IOException {
    Keyspace keyspace = keyspace(group);
    new RangeVerifier(keyspace, journal.entries()).all(throttle::admit);
    GroupLog log = journal.log(group);
    for (long index = applied(group) + 1; index <= log.lastIndex(); index++) {
      var unused = log.read(index);
    }
    replicas.suspend(group);
    try {
      var rows = new RowBatch();
      KeyIndex.clear(rows);
      keyspace.exclusively(() -> keyspace.write(rows));
      return markRepaired(group, worstRepaired);
    } finally {
      replicas.resume(group);
    }
  }

  /**
   * Entries that the state covers may be damaged too, and must never be sent or carried forward.
   */
  private boolean markRepaired(long group, Damage.Kind worstRepaired) {
    store.flush();
    journal.log(group).purge(applied(group));
    return replicas.health().noteRepaired(group, worstRepaired);
  }

  private long applied(long group) {
    return ReplicaState.progressOf(keyspace(group)).getIndex();
  }

  private Keyspace keyspace(long group) {
    return store.find(group).orElseThrow(StateClosedException::new);
  }
}
