package dev.lockstep.server.consensus;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_REPLICAS;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.consensus.clock.CommandStamper;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.SerialExecutor;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.statemachine.ratis.Proposal;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.protocol.RaftClientRequest;
import org.apache.ratis.server.DivisionInfo;
import org.jspecify.annotations.Nullable;

/**
 * Turns operations into Raft entries, in order. An entry is dear, so operations that arrive while
 * others are in flight share the next one. Callers bound the queue with the node's memory budget.
 */
public final class Proposer {
  /** A second entry hides the first one's round trip; more would only be smaller. */
  private static final int MAX_SMALL_ENTRIES_IN_FLIGHT = 2;

  private static final int MAX_ENTRIES_IN_FLIGHT = 8;
  private static final int LARGE_ENTRY_BYTES = 256 << 10;
  private static final int MAX_OPERATION_BYTES = Journal.MAX_ENTRY_BYTES - 64;
  private static final int ENTRY_TARGET_BYTES = 1 << 20;

  /** A verdict, and the entry that it was reached in. */
  public record Decision(Verdict verdict, long index) {
    /** This decision, unless it is a refusal, which is thrown. */
    public Decision accepted() {
      if (verdict.hasRefusal()) {
        throw new ApiException(verdict.getRefusal());
      }
      return this;
    }
  }

  private record Pending(
      Operation operation, ByteString payload, long deadline, CompletableFuture<Decision> result) {
    int bytes() {
      return operation.getSerializedSize() + payload.size() + Long.BYTES;
    }

    boolean mayShareEntry() {
      return !ReplicaState.needsOwnEntry(operation);
    }
  }

  private final Replica replica;
  private final ReplicaContext host;
  private final RatisInternals ratis;
  private final DivisionInfo info;
  private final SerialExecutor serial;
  private final CommandStamper stamper;
  private final ClientId clientId = ClientId.randomId();
  private final Queue<Pending> queued = new ArrayDeque<>(2);
  private final Map<Proposal, List<Pending>> inFlight = new HashMap<>();
  private long queuedBytes;
  private long lastCallId;
  private volatile boolean busy;

  Proposer(Replica replica, ReplicaContext host, RatisInternals ratis) {
    this.replica = replica;
    this.host = host;
    this.ratis = ratis;
    info = ratis.division().getInfo();
    serial = new SerialExecutor(host.pool());
    stamper =
        new CommandStamper(
            replica.state(), info, this::isSoleVoter, host.transport(), host.clock());
  }

  /**
   * Completes once the operation is committed and applied here, or fails with an {@link
   * ApiException} that gives the outcome. The caller may be kept waiting for Ratis's lock.
   */
  public CompletableFuture<Decision> propose(Operation.Builder operation, ByteString payload) {
    if (!host.transport().allKnow(CommandLevels.of(operation))) {
      return CompletableFuture.failedFuture(ReplicaErrors.tooNew());
    }
    long deadline = System.nanoTime() + host.tuning().requestTimeout().toNanos();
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

  public CompletableFuture<Decision> propose(Operation.Builder operation) {
    return propose(operation, ByteString.EMPTY);
  }

  /**
   * The group's time, at which an operation proposed now would be applied. It measures ages, and
   * cannot be compared with a wall clock or with another group's.
   */
  public long time() {
    return stamper.timeMs();
  }

  /** Whether any command should be committed, so that the next leader knows the group's time. */
  public boolean needsStamp() {
    return stamper.needsStamp();
  }

  /** Fails what has waited too long, and notices a change of role. */
  void review() {
    stamper.review();
    if (busy) {
      serial.execute(
          () -> {
            expire(System.nanoTime());
            submit();
          });
    }
  }

  private void submit() {
    while (!queued.isEmpty() && !(info.isLeader() && info.isAlive())) {
      dequeue().result().completeExceptionally(ReplicaErrors.notProposed());
    }
    if (!queued.isEmpty() && stamper.isInDoubt()) {
      refuseWhatWouldAge();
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
    busy = !queued.isEmpty() || !inFlight.isEmpty();
  }

  private void refuseWhatWouldAge() {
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
    return replica.voters().hasMajority(host.transport()::isUp);
  }

  private boolean isSoleVoter() {
    return replica.voters().hasMajority(host.self()::equals);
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
        Futures.attempt(() -> ratis.forClients().submitClientRequestAsync(request)),
        (reply, failure) ->
            serial.runBrief(() -> settle(merged, proposal, failure == null ? reply : null)));
  }

  private void settle(List<Pending> merged, Proposal proposal, @Nullable RaftClientReply reply) {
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
    Duration timeout = host.tuning().requestTimeout();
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
