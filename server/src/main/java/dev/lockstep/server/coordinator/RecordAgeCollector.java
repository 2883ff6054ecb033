package dev.lockstep.server.coordinator;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multimaps;
import com.google.common.collect.SetMultimap;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.RecordAges;
import dev.lockstep.internal.peer.RecordAges.Age;
import dev.lockstep.internal.peer.RecordAgesCall;
import dev.lockstep.internal.peer.RecordAgesCall.Position;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.transport.Answers;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.StateClosedException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;

/**
 * Asks the partitions' leaders how long records have waited for their readers. The time is that of
 * the append, on the partition's own clock: a producer's timestamps can say anything.
 */
final class RecordAgeCollector implements AutoCloseable {
  /** Bounds a call's size and a leader's work. The ages of further positions are unknown. */
  private static final int MAX_POSITIONS_PER_LEADER = 32_768;

  /** After so many aborted batches, the last one's age stands in for that of the next record. */
  private static final int MAX_ABORTED_BATCHES = 256;

  private static final int MAX_WAITING_CALLS = 32;
  private static final Duration TIMEOUT = Duration.ofSeconds(2);

  private final Replicas replicas;
  private final PeerTransport transport;

  /** Not the coordinators' pool, which must not wait for a disk. */
  private final ExecutorService reader = Threads.pool("record-ages", 1);

  private final Semaphore waiting = new Semaphore(MAX_WAITING_CALLS);

  /** The positions to ask about, by the member that leads their partition. */
  static final class Query {
    private final SetMultimap<String, Position> byLeader = LinkedHashMultimap.create();

    void add(String leader, Position position) {
      if (byLeader.get(leader).size() < MAX_POSITIONS_PER_LEADER) {
        byLeader.put(leader, position);
      }
    }
  }

  RecordAgeCollector(Replicas replicas, PeerTransport transport) {
    this.replicas = replicas;
    this.transport = transport;
    transport.rpc().serve(Frame.BodyCase.RECORD_AGES, call -> answer(call.getRecordAges()));
  }

  /** Leaves out what no leader answers. A node of release 0.1.0 does not know the call. */
  CompletableFuture<Map<Position, Age>> collect(Query query) {
    List<String> leaders =
        transport.upMembers().stream()
            .filter(member -> member.getLevel() >= CommandLevels.V3)
            .map(MemberIds::of)
            .filter(query.byLeader::containsKey)
            .toList();
    return Answers.of(leaders, leader -> ask(leader, query.byLeader.get(leader)))
        .successful()
        .thenApply(
            answers -> {
              var ages = new HashMap<Position, Age>();
              for (Frame answer : answers.values()) {
                answer
                    .getRecordAgesAnswer()
                    .getAgesList()
                    .forEach(age -> ages.put(age.getPosition(), age));
              }
              return ages;
            });
  }

  private CompletableFuture<Frame> ask(String leader, Set<Position> positions) {
    var call = RecordAgesCall.newBuilder().addAllPositions(positions);
    return transport.rpc().call(leader, Frame.newBuilder().setRecordAges(call), TIMEOUT);
  }

  private CompletableFuture<Frame.Builder> answer(RecordAgesCall call) throws IOException {
    if (!waiting.tryAcquire()) {
      throw new IOException("Too many calls for the ages of records are waiting for the disk.");
    }
    long deadline = System.nanoTime() + TIMEOUT.toNanos() / 2;
    return CompletableFuture.supplyAsync(() -> read(call, deadline), reader)
        .whenComplete((answer, failure) -> waiting.release());
  }

  /** Answers with what it has by the deadline, which is more use than all of it too late. */
  private Frame.Builder read(RecordAgesCall call, long deadline) {
    RecordAges.Builder ages = RecordAges.newBuilder();
    for (var entry :
        Multimaps.index(call.getPositionsList(), Position::getGroup).asMap().entrySet()) {
      if (System.nanoTime() - deadline < 0) {
        replicas
            .get(entry.getKey())
            .filter(replica -> !replica.isClosed() && replica.leadership().isReady())
            .ifPresent(leader -> ages.addAllAges(agesIn(leader, entry.getValue())));
      }
    }
    return Frame.newBuilder().setRecordAgesAnswer(ages);
  }

  private static List<Age> agesIn(Replica leader, Collection<Position> positions) {
    PartitionLog log = leader.partitionLog().orElseThrow();
    try (LogView view = log.view()) {
      long nowMs = leader.proposer().time();
      long stableOffset = view.stableOffset();
      var ages = new ArrayList<Age>();
      for (Position position : positions) {
        Age.Builder age = Age.newBuilder().setPosition(position);
        firstNotAborted(view, position.getOffset())
            .ifPresent(
                batch -> {
                  age.setAgeMs(Math.max(1, nowMs - batch.getAppendTimeMs()));
                  // A reader whose offset is past the stable one reads uncommitted records.
                  if (position.getOffset() <= stableOffset
                      && batch.getBaseOffset() >= stableOffset) {
                    age.setBlockedBy(transactionAt(log, stableOffset));
                  }
                });
        ages.add(age.build());
      }
      return ages;
    } catch (StateClosedException | DamagedStateException e) {
      // Whoever reads the records reports the damage.
      return List.of();
    }
  }

  private static Optional<BatchRow> firstNotAborted(LogView view, long offset) {
    try (RowCursor rows = view.batchesFrom(offset)) {
      for (int skipped = 0; rows.hasRow(); rows.next(), skipped++) {
        BatchRow batch = rows.value(BatchRow.parser());
        if (skipped == MAX_ABORTED_BATCHES || !view.isAborted(batch)) {
          return Optional.of(batch);
        }
      }
      return Optional.empty();
    }
  }

  /** Empty if it has just ended. */
  private static String transactionAt(PartitionLog log, long firstOffset) {
    return log.transactions().open().stream()
        .filter(open -> open.getFirstOffset() == firstOffset)
        .map(open -> open.getTransaction().getTransactionalId())
        .findAny()
        .orElse("");
  }

  @Override
  public void close() {
    reader.shutdown();
  }
}
