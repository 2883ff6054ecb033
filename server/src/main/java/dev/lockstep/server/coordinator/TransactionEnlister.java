package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Enlist;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.internal.state.Enlistment;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.wire.ApiException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** Adds a partition to its transaction at the coordinator, before the first write to it. */
public final class TransactionEnlister {
  private record QueueKey(long group, Transaction transaction) {}

  private final CoordinatorLocator locator;
  private final DelegatingProposer proposer;
  private final Executor pool;

  /** Each completes once the last queued write is proposed, and is removed once it is answered. */
  private final Map<QueueKey, CompletableFuture<Enlistment>> lastQueued = new ConcurrentHashMap<>();

  TransactionEnlister(CoordinatorLocator locator, DelegatingProposer proposer, Executor pool) {
    this.proposer = proposer;
    this.locator = locator;
    this.pool = pool;
  }

  /** Proposes the write once it may be. Writes passed by one thread stay in that order. */
  public <T> CompletableFuture<T> enlisted(
      Transaction transaction,
      EnlistMode mode,
      Partition partition,
      Replica replica,
      Function<Enlistment, CompletableFuture<T>> propose) {
    var key = new QueueKey(partition.id(), transaction);
    var proposed = new CompletableFuture<Enlistment>();
    CompletableFuture<Enlistment> ahead = lastQueued.put(key, proposed);
    if (ahead == null) {
      ahead =
          openIn(replica, transaction, mode)
              .map(CompletableFuture::completedFuture)
              .orElseGet(
                  () -> Futures.attempt(() -> enlist(transaction, mode, partition, replica)));
    }
    Executor next = ahead.isDone() ? Runnable::run : pool;
    return ahead
        .exceptionallyCompose(
            failure -> {
              proposed.completeExceptionally(failure);
              return CompletableFuture.failedFuture(asRefusalOfWrite(Futures.cause(failure)));
            })
        .thenComposeAsync(
            enlistment -> {
              CompletableFuture<T> result = Futures.attempt(() -> propose.apply(enlistment));
              proposed.complete(enlistment);
              return result;
            },
            next)
        .whenComplete((value, failure) -> lastQueued.remove(key, proposed));
  }

  /**
   * A leader that is still catching up could take a Kafka epoch for a transaction that has ended.
   */
  private static Optional<Enlistment> openIn(
      Replica replica, Transaction transaction, EnlistMode mode) {
    return mode == EnlistMode.NATIVE || replica.leadership().isReady()
        ? replica.partitionLog().orElseThrow().transactions().enlistmentOf(transaction, mode)
        : Optional.empty();
  }

  CompletableFuture<Enlistment> enlist(
      Transaction transaction, EnlistMode mode, Partition partition, Replica replica) {
    long askedAtIndex = replica.appliedIndex();
    var operation =
        Operation.newBuilder().setCoordinate(operationFor(transaction, mode, partition));
    return locator
        .findOrCreate(transaction.getTransactionalId())
        .thenCompose(coordinator -> proposer.commit(coordinator, operation))
        .thenApply(
            verdict -> verdict.getEnlistment().toBuilder().setAskedAtIndex(askedAtIndex).build());
  }

  public static Coordinate.Builder operationFor(
      Transaction transaction, EnlistMode mode, Partition partition) {
    Enlist.Builder enlist = Enlist.newBuilder().setTransaction(transaction).setMode(mode);
    enlist
        .getParticipantBuilder()
        .setTopic(partition.topic().getName())
        .setTopicId(partition.topic().getId())
        .setPartition(partition.number());
    return Coordinate.newBuilder().setEnlist(enlist);
  }

  /** The write was never proposed, and the coordinator's leader is no hint for the caller. */
  private static Throwable asRefusalOfWrite(Throwable failure) {
    if (!(failure instanceof ApiException refusal)) {
      return failure;
    }
    ApiException cause =
        refusal.detail().getRetriable() && refusal.reason() != Reason.REASON_TRANSACTION_PENDING
            ? new ApiException(
                Reason.REASON_NODE_UNAVAILABLE,
                "The transaction's coordinator is unreachable. " + refusal.getMessage())
            : refusal;
    return cause.withOutcome(Outcome.OUTCOME_NOT_WRITTEN);
  }
}
