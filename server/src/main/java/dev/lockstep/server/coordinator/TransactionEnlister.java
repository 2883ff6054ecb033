package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Enlist;
import dev.lockstep.internal.state.Enlistment;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.wire.ApiException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** Tells a transaction's coordinator of a partition before the first write goes there. */
public final class TransactionEnlister {
  private record Line(long group, Transaction transaction) {}

  private final CoordinatorLocator locator;
  private final Executor pool;

  /** Each completes once the last write in its line is proposed, and goes once that is answered. */
  private final Map<Line, CompletableFuture<Enlistment>> lines = new ConcurrentHashMap<>();

  TransactionEnlister(CoordinatorLocator locator, Executor pool) {
    this.locator = locator;
    this.pool = pool;
  }

  /** Proposes the write once it may be. Writes passed by one thread stay in that order. */
  public <T> CompletableFuture<T> enlisted(
      Transaction transaction,
      Partition partition,
      Replica replica,
      Function<Enlistment, CompletableFuture<T>> propose) {
    var line = new Line(partition.id(), transaction);
    var proposed = new CompletableFuture<Enlistment>();
    CompletableFuture<Enlistment> ahead = lines.put(line, proposed);
    if (ahead == null) {
      ahead =
          replica.partitionLog().orElseThrow().transactions().isOpen(transaction)
              ? CompletableFuture.completedFuture(Enlistment.getDefaultInstance())
              : Futures.attempt(() -> enlist(transaction, partition, replica));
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
        .whenComplete((value, failure) -> lines.remove(line, proposed));
  }

  CompletableFuture<Enlistment> enlist(
      Transaction transaction, Partition partition, Replica replica) {
    long askedAtIndex = replica.appliedIndex();
    Enlist.Builder enlist = Enlist.newBuilder().setTransaction(transaction);
    enlist
        .getParticipantBuilder()
        .setTopic(partition.topic().getName())
        .setTopicId(partition.topic().getId())
        .setPartition(partition.number());
    var operation = Operation.newBuilder().setCoordinate(Coordinate.newBuilder().setEnlist(enlist));
    return locator
        .coordinatorOf(transaction.getTransactionalId())
        .thenCompose(coordinator -> locator.commit(coordinator, operation))
        .thenApply(
            verdict -> verdict.getEnlistment().toBuilder().setAskedAtIndex(askedAtIndex).build());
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
                "The transaction's coordinator is out of reach. " + refusal.getMessage())
            : refusal;
    return cause.withOutcome(Outcome.OUTCOME_NOT_WRITTEN);
  }
}
