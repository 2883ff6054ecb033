package dev.lockstep.client.producer;

import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.client.consumer.GroupOffsets;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.HedgedCall;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Takes one transaction after another through its states. */
final class TransactionRunner implements TransactionalProducer {
  /** Without the abort, the transaction times out. */
  private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(5);

  private enum State {
    IDLE("No transaction has begun. Call begin()."),
    OPEN("A transaction is open. Commit or abort it."),
    IN_DOUBT("The outcome of the commit is unknown. Call commit() again."),
    ABORT_REQUIRED("The transaction has failed. Call abort().");

    private final String advice;

    State(String advice) {
      this.advice = advice;
    }
  }

  private final ClusterClient cluster;
  private final TransactionalIdentity identity;
  private final BatchingProducer records;
  private final Runnable closeWithClient = this::close;

  /**
   * The first failure in this transaction. A new one for each, so that no late failure of an
   * earlier one counts.
   */
  private AtomicReference<@Nullable LockstepException> failure = new AtomicReference<>();

  /** Added to this transaction, to be told of its commit. */
  private final List<GroupOffsets> added = new ArrayList<>();

  private volatile State state = State.IDLE;

  /** Why it can do no more: it was fenced or closed. */
  private volatile @Nullable LockstepException ended;

  TransactionRunner(
      ClusterClient cluster, ProducerOptions options, TransactionalIdentity identity) {
    this.cluster = cluster;
    this.identity = identity;
    records = new BatchingProducer(cluster, options);
    cluster.removeOnClose(records.closeWithClient());
    cluster.onClose(closeWithClient);
  }

  @Override
  public void begin() {
    expect("begin", State.IDLE);
    if (identity.needsRenewal()) {
      identity.renew();
    }
    failure = new AtomicReference<>();
    added.clear();
    records.enter(identity.current());
    state = State.OPEN;
  }

  @Override
  public CompletableFuture<Acknowledgement> send(ProducerRecord record) {
    expect("send", State.OPEN);
    AtomicReference<@Nullable LockstepException> first = failure;
    CompletableFuture<Acknowledgement> stored = records.send(record);
    // The caller gets a copy, so that cancelling it hides no failure.
    return stored
        .whenComplete(
            (acknowledgement, cause) -> {
              if (cause instanceof LockstepException known) {
                first.compareAndSet(null, known);
              }
            })
        .copy();
  }

  @Override
  public void addOffsets(GroupOffsets offsets) {
    expect("add offsets", State.OPEN);
    CommitOffsetsRequest request =
        offsets.toRequest().toBuilder().setTransaction(identity.current()).build();
    try {
      if (request.getOffsetsCount() > 0) {
        cluster.ask(GroupsGrpc.getCommitOffsetsMethod(), request, null).await();
        added.add(offsets);
      }
    } catch (LockstepException e) {
      failure.compareAndSet(null, e);
      noteFencing(e);
      throw e;
    }
  }

  @Override
  public void commit() {
    expect("commit", State.OPEN, State.IN_DOUBT);
    boolean triedBefore = state == State.IN_DOUBT;
    if (!triedBefore) {
      awaitRecords();
    }
    state = State.IN_DOUBT;
    HedgedCall<?, ?> decision = identity.end(/* commit= */ true);
    try {
      decision.await();
    } catch (LockstepException e) {
      throw commitFailed(e, triedBefore || decision.wasRepeated());
    }
    added.forEach(GroupOffsets::noteCommitted);
    identity.advance();
    state = State.IDLE;
  }

  private void awaitRecords() {
    try {
      records.flush();
    } catch (LockstepException interrupted) {
      failure.compareAndSet(null, interrupted);
    }
    LockstepException cause = failure.get();
    if (cause != null) {
      throw notCommitted(cause);
    }
  }

  private WriteException commitFailed(LockstepException cause, boolean repeated) {
    return switch (cause.reason()) {
      case TRANSACTION_EXPIRED -> notCommitted(cause);
      case PRODUCER_FENCED, PRODUCER_EXPIRED, TRANSACTION_OUT_OF_ORDER -> {
        WriteException refusal = notCommitted(cause);
        yield repeated ? unknown(cause, "and can no longer be found out") : refusal;
      }
      default -> unknown(cause, "and it is safe to commit again");
    };
  }

  private WriteException notCommitted(LockstepException cause) {
    state = State.ABORT_REQUIRED;
    noteFencing(cause);
    return new WriteException(
        cause.reason(),
        Outcome.NOT_WRITTEN,
        "The transaction is not committed. " + cause.getMessage());
  }

  private static WriteException unknown(LockstepException cause, String advice) {
    return new WriteException(
        cause.reason(),
        Outcome.UNKNOWN,
        "Whether the transaction is committed is unknown, %s. %s"
            .formatted(advice, cause.getMessage()));
  }

  @Override
  public void abort() {
    expect("abort", State.OPEN, State.ABORT_REQUIRED);
    state = State.ABORT_REQUIRED;
    records.abandon(
        new LockstepException(Reason.TRANSACTION_OUT_OF_ORDER, "Its transaction was aborted."));
    try {
      decideAbort();
    } catch (LockstepException e) {
      noteFencing(e);
      throw e;
    }
    state = State.IDLE;
  }

  private void decideAbort() {
    if (!identity.needsRenewal()) {
      try {
        identity.end(/* commit= */ false).await();
        identity.advance();
        return;
      } catch (LockstepException e) {
        if (e.reason() != Reason.PRODUCER_EXPIRED
            && e.reason() != Reason.TRANSACTION_OUT_OF_ORDER) {
          throw e;
        }
      }
    }
    // The coordinator has forgotten the id or lost count, after long idleness or a recovery.
    identity.renew();
  }

  private void noteFencing(LockstepException cause) {
    if (cause.reason() == Reason.PRODUCER_FENCED) {
      ended = cause;
    }
  }

  private void expect(String action, State... fitting) {
    LockstepException over = ended;
    if (over != null) {
      throw new LockstepException(over.reason(), over.getMessage());
    } else if (!List.of(fitting).contains(state)) {
      throw new LockstepException(
          Reason.TRANSACTION_OUT_OF_ORDER, "Cannot %s now. %s".formatted(action, state.advice));
    }
  }

  @Override
  public void close() {
    boolean open = ended == null && (state == State.OPEN || state == State.ABORT_REQUIRED);
    ended = ErrorTranslator.closed("producer");
    cluster.removeOnClose(closeWithClient);
    try {
      records.close(Duration.ZERO);
    } finally {
      if (open) {
        identity.end(/* commit= */ false).tryFor(CLOSE_TIMEOUT);
      }
    }
  }
}
