package dev.lockstep.server.consensus.ratis;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_REPLICAS;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.consensus.Proposer;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.runtime.concurrent.SerialExecutor;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.apache.ratis.server.DivisionInfo;
import org.apache.ratis.server.impl.RatisInternals;

/**
 * Merges waiting operations into entries and appends them as the leader. An entry is expensive, so
 * operations that arrive while others are in flight share the next one.
 */
final class RatisProposer implements Proposer {
  /** A second entry hides the first one's round trip; more would only be smaller. */
  private static final int MAX_SMALL_ENTRIES_IN_FLIGHT = 2;

  private static final int MAX_ENTRIES_IN_FLIGHT = 8;
  private static final int LARGE_ENTRY_BYTES = 256 << 10;
  private static final int MAX_OPERATION_BYTES = Journal.MAX_ENTRY_BYTES - 64;
  private static final int ENTRY_TARGET_BYTES = 1 << 20;

  private final RatisReplica replica;
  private final ReplicaContext context;
  private final RatisInternals ratis;
  private final DivisionInfo info;
  private final SerialExecutor serial;
  private final CommandStamper stamper;

  private final Queue<Proposal> queued = new ArrayDeque<>(2);
  private final InFlightEntries inFlight = new InFlightEntries();
  private long queuedBytes;
  private volatile boolean awaitsVerdicts;
  private volatile boolean busy;
  private volatile boolean hasQueued;
  private volatile long firstDeadline;

  RatisProposer(RatisReplica replica, ReplicaContext context, RatisInternals ratis) {
    this.replica = replica;
    this.context = context;
    this.ratis = ratis;
    info = ratis.division().getInfo();
    serial = new SerialExecutor(context.pool());
    stamper =
        new CommandStamper(
            replica.state(), info, this::isSoleVoter, context.transport(), context.clock());
  }

  @Override
  public CompletableFuture<Decision> propose(Operation.Builder operation, ByteString payload) {
    if (!context.transport().allKnow(CommandLevels.of(operation))) {
      return CompletableFuture.failedFuture(ReplicaErrors.tooNew());
    }
    long deadline = System.nanoTime() + context.tuning().requestTimeout().toNanos();
    var proposal =
        new Proposal(
            operation.setPayloadBytes(payload.size()).build(),
            payload,
            deadline,
            new CompletableFuture<>());
    if (proposal.bytes() > MAX_OPERATION_BYTES) {

      throw new IllegalArgumentException("An operation of " + proposal.bytes() + " bytes");
    }
    serial.runBrief(
        () -> {
          enqueue(proposal);
          submit();
        });
    return proposal.result();
  }

  @Override
  public long time() {
    return stamper.timeMs();
  }

  @Override
  public boolean needsStamp() {
    return stamper.needsStamp();
  }

  /** Fails what has waited too long, and notices a change of role. */
  NextReview review(long now) {
    stamper.noteApplied();
    if (!busy) {
      return NextReview.IDLE;
    }
    if (hasQueued || now - firstDeadline > 0) {
      serial.execute(
          () -> {
            expire(System.nanoTime());
            submit();
          });
    }
    return NextReview.NEXT_TICK;
  }

  void applied(long term, long index, List<Verdict> verdicts) {
    stamper.noteApplied();
    if (awaitsVerdicts) {
      serial.runBrief(
          () -> {
            inFlight.applied(term, index, verdicts);
            submit();
          });
    }
  }

  /** Takes no lock and no pooled thread, since a hung disk may be holding them all. */
  void roleChanged() {
    serial.runBrief(
        () -> {
          failIfDeposed();
          noteProgress();
        });
  }

  private void failIfDeposed() {
    long term = replica.leadership().term();
    inFlight.abandonAllBut(term);
    while (term == 0 && !queued.isEmpty()) {
      dequeue().fail(ReplicaErrors.notProposed());
    }
  }

  private void submit() {
    failIfDeposed();
    if (!queued.isEmpty() && stamper.isInDoubt()) {
      refuseTimestampedOperations();
    }
    while (!queued.isEmpty() && info.isLeaderReady() && hasRoom() && reachesMajority()) {
      var merged = new ArrayList<Proposal>();
      int bytes = 0;
      do {
        bytes += queued.element().bytes();
        merged.add(dequeue());
      } while (!queued.isEmpty()
          && bytes + queued.element().bytes() <= ENTRY_TARGET_BYTES
          && merged.get(0).mayShareEntry()
          && queued.element().mayShareEntry());
      submit(merged);
    }
    noteProgress();
  }

  private void noteProgress() {
    boolean wasBusy = busy;
    boolean hadQueued = hasQueued;
    if (!inFlight.isEmpty()) {
      firstDeadline = inFlight.firstDeadline();
    }
    awaitsVerdicts = !inFlight.isEmpty();
    hasQueued = !queued.isEmpty();
    busy = hasQueued || !inFlight.isEmpty();
    if (hasQueued && !hadQueued && inFlight.isEmpty()) {
      // It may have become ready since it was asked, and been reviewed with nothing queued.
      replica.reviewNow();
    } else if (busy && !wasBusy) {
      replica.reviewSoon();
    }
  }

  private void refuseTimestampedOperations() {
    for (int left = queued.size(); left > 0; left--) {
      Proposal proposal = dequeue();
      Operation operation = proposal.operation();
      if (operation.hasAppend() || operation.hasRestoreBatches() || operation.hasCompact()) {
        proposal.fail(clocksDiffer());
      } else {
        enqueue(proposal);
      }
    }
  }

  private static ApiException clocksDiffer() {
    return new ApiException(
            REASON_NOT_ENOUGH_REPLICAS,
            "The clocks of the nodes in touch differ, so records could expire early. Set them right, start the missing nodes, or finish the upgrade.")
        .withOutcome(OUTCOME_NOT_WRITTEN);
  }

  /** An entry made without one would have a time that no other clock bears out. */
  private boolean reachesMajority() {
    return replica.voters().hasMajority(context.transport()::isUp);
  }

  private boolean isSoleVoter() {
    return replica.voters().hasMajority(context.self()::equals);
  }

  private boolean hasRoom() {
    return inFlight.size()
        < (queuedBytes >= LARGE_ENTRY_BYTES ? MAX_ENTRIES_IN_FLIGHT : MAX_SMALL_ENTRIES_IN_FLIGHT);
  }

  private void submit(List<Proposal> merged) {
    boolean needsV3 = false;
    for (Proposal proposal : merged) {
      needsV3 |= CommandLevels.of(proposal.operation()) >= CommandLevels.V3;
    }
    Command.Builder command = stamper.stamp(needsV3);
    var payloads = new ArrayList<ByteString>(merged.size());
    for (Proposal proposal : merged) {
      command.addOperations(proposal.operation());
      payloads.add(proposal.payload());
    }
    ByteString encoded = Commands.encode(command.build(), payloads);
    // Before the append, since the entry may be applied before this task ends.
    awaitsVerdicts = true;
    try {
      if (!ratis.appendAsLeader(term -> append(term, encoded, merged))) {
        merged.forEach(proposal -> proposal.fail(ReplicaErrors.notProposed()));
      }
    } catch (RuntimeException e) {
      // A failure closes the division without its lock, perhaps just now.
      merged.forEach(proposal -> proposal.fail(ReplicaErrors.deposed()));
      replica.fail(e);
    }
  }

  private void append(long term, ByteString command, List<Proposal> merged) {
    // Entries of an earlier term may lie beyond the end of the log.
    inFlight.abandonAllBut(term);
    inFlight.add(term, replica.raftLog().appendCommand(term, command), merged);
  }

  private void expire(long now) {
    Duration timeout = context.tuning().requestTimeout();
    inFlight.failOverdue(now, timeout);
    while (!queued.isEmpty() && queued.element().isOverdue(now)) {
      dequeue().fail(ReplicaErrors.timedOut(timeout, /* logged= */ false));
    }
  }

  private void enqueue(Proposal proposal) {
    queued.add(proposal);
    queuedBytes += proposal.bytes();
  }

  private Proposal dequeue() {
    Proposal proposal = queued.remove();
    queuedBytes -= proposal.bytes();
    return proposal;
  }
}
