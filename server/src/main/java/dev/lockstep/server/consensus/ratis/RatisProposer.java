package dev.lockstep.server.consensus.ratis;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_REPLICAS;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.consensus.Proposer;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.SerialExecutor;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.protocol.RaftClientRequest;
import org.apache.ratis.server.DivisionInfo;
import org.apache.ratis.server.impl.RatisInternals;
import org.jspecify.annotations.Nullable;

/**
 * Merges waiting operations into entries and submits them to Ratis. An entry is expensive, so
 * operations that arrive while others are in flight share the next one.
 */
final class RatisProposer implements Proposer {
  /** A second entry hides the first one's round trip; more would only be smaller. */
  private static final int MAX_SMALL_ENTRIES_IN_FLIGHT = 2;

  private static final int MAX_ENTRIES_IN_FLIGHT = 8;
  private static final int LARGE_ENTRY_BYTES = 256 << 10;
  private static final int MAX_OPERATION_BYTES = Journal.MAX_ENTRY_BYTES - 64;
  private static final int ENTRY_TARGET_BYTES = 1 << 20;

  private record Pending(
      Operation operation, ByteString payload, long deadline, CompletableFuture<Decision> result) {
    int bytes() {
      return operation.getSerializedSize() + payload.size() + Long.BYTES;
    }

    boolean mayShareEntry() {
      return !ReplicaState.needsOwnEntry(operation);
    }
  }

  private final RatisReplica replica;
  private final ReplicaContext context;
  private final RatisInternals ratis;
  private final DivisionInfo info;
  private final SerialExecutor serial;
  private final CommandStamper stamper;
  private final ClientId clientId = ClientId.randomId();
  private final Queue<Pending> queued = new ArrayDeque<>(2);
  private final Map<Proposal, List<Pending>> inFlight = new LinkedHashMap<>(2);
  private long queuedBytes;
  private long lastCallId;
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
    var pending =
        new Pending(
            operation.setPayloadBytes(payload.size()).build(),
            payload,
            deadline,
            new CompletableFuture<>());
    if (pending.bytes() > MAX_OPERATION_BYTES) {
      // Had Ratis found this out, the leader would have stepped down.
      throw new IllegalArgumentException("An operation of " + pending.bytes() + " bytes");
    }
    serial.runBrief(
        () -> {
          enqueue(pending);
          submit();
        });
    return pending.result();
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

  void applied() {
    stamper.noteApplied();
  }

  private void submit() {
    while (!queued.isEmpty() && !(info.isLeader() && info.isAlive())) {
      dequeue().result().completeExceptionally(ReplicaErrors.notProposed());
    }
    if (!queued.isEmpty() && stamper.isInDoubt()) {
      refuseTimestampedOperations();
    }
    while (!queued.isEmpty() && info.isLeaderReady() && hasRoom() && reachesMajority()) {
      var merged = new ArrayList<Pending>();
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
      firstDeadline = inFlight.values().iterator().next().get(0).deadline();
    }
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
      Pending pending = dequeue();
      Operation operation = pending.operation();
      if (operation.hasAppend() || operation.hasRestoreBatches() || operation.hasCompact()) {
        pending.result().completeExceptionally(clocksDiffer());
      } else {
        enqueue(pending);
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

  private void submit(List<Pending> merged) {
    Command.Builder command =
        stamper.stamp(
            merged.stream()
                .anyMatch(pending -> CommandLevels.of(pending.operation()) >= CommandLevels.V3));
    var payloads = new ArrayList<ByteString>(merged.size());
    for (Pending pending : merged) {
      command.addOperations(pending.operation());
      payloads.add(pending.payload());
    }
    var proposal = new Proposal(Commands.encode(command.build(), payloads));
    RaftClientRequest request =
        RaftClientRequest.newBuilder()
            .setClientId(clientId)
            .setCallId(++lastCallId)
            .setServerId(ratis.division().getId())
            .setGroupId(ratis.division().getMemberId().getGroupId())
            .setType(RaftClientRequest.writeRequestType())
            .setMessage(proposal)
            .build();
    inFlight.put(proposal, merged);
    Futures.onDone(
        Futures.attempt(() -> ratis.clientProtocol().submitClientRequestAsync(request)),
        (reply, failure) ->
            serial.runBrief(() -> complete(merged, proposal, failure == null ? reply : null)));
  }

  private void complete(List<Pending> merged, Proposal proposal, @Nullable RaftClientReply reply) {
    inFlight.remove(proposal);
    for (int i = 0; i < merged.size(); i++) {
      CompletableFuture<Decision> result = merged.get(i).result();
      if (reply != null && reply.isSuccess()) {
        result.complete(new Decision(proposal.verdicts().get(i), reply.getLogIndex()));
      } else {
        result.completeExceptionally(
            proposal.wasLogged() ? ReplicaErrors.deposed() : ReplicaErrors.notProposed());
      }
    }
    submit();
  }

  private void expire(long now) {
    Duration timeout = context.tuning().requestTimeout();
    for (List<Pending> entry : inFlight.values()) {
      for (Pending pending : entry) {
        if (now - pending.deadline() > 0 && !pending.result().isDone()) {
          pending
              .result()
              .completeExceptionally(ReplicaErrors.timedOut(timeout, /* logged= */ true));
        }
      }
    }
    while (!queued.isEmpty() && now - queued.element().deadline() > 0) {
      dequeue()
          .result()
          .completeExceptionally(ReplicaErrors.timedOut(timeout, /* logged= */ false));
    }
  }

  private void enqueue(Pending pending) {
    queued.add(pending);
    queuedBytes += pending.bytes();
  }

  private Pending dequeue() {
    Pending pending = queued.remove();
    queuedBytes -= pending.bytes();
    return pending;
  }
}
