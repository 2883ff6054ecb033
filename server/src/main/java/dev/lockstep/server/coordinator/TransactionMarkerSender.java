package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Ending;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.Participant;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.wire.ApiException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Predicate;

/** Takes a coordinator's decisions to their participants. Any step may be repeated. */
final class TransactionMarkerSender {
  private final Coordinator state;
  private final CoordinatorLocator locator;
  private final Executor pool;
  private final Function<Coordinate.Builder, CompletableFuture<Decision>> commit;

  /** Each goes once its ending is off the coordinator's books, or has failed. */
  private final Map<Transaction, CompletableFuture<Void>> underWay = new ConcurrentHashMap<>();

  TransactionMarkerSender(
      Coordinator state,
      CoordinatorLocator locator,
      Executor pool,
      Function<Coordinate.Builder, CompletableFuture<Decision>> commit) {
    this.state = state;
    this.locator = locator;
    this.pool = pool;
    this.commit = commit;
  }

  /** Completes once every participant has the id's last marker. */
  CompletableFuture<Void> finish(String transactionalId) {
    return state
        .endingOf(transactionalId)
        .map(ending -> finish(transactionalId, ending))
        .orElseGet(() -> CompletableFuture.completedFuture(null));
  }

  private CompletableFuture<Void> finish(String transactionalId, Ending ending) {
    Marker marker = ending.getMarker();
    Transaction transaction =
        Transaction.newBuilder()
            .setTransactionalId(transactionalId)
            .setProducerId(marker.getProducerId())
            .setEpoch(marker.getEpoch())
            .build();
    var marked = new CompletableFuture<Void>();
    CompletableFuture<Void> earlier = underWay.putIfAbsent(transaction, marked);
    if (earlier != null) {
      return earlier;
    }
    CompletableFuture<Decision> finished =
        CompletableFuture.allOf(
                ending.getParticipantsList().stream()
                    .map(participant -> locator.mark(participant, marker))
                    .toArray(CompletableFuture[]::new))
            .thenComposeAsync(
                all -> {
                  // Proposed before the answer, so that the next transaction queues behind it.
                  var proposed = commit.apply(Coordinate.newBuilder().setFinish(transaction));
                  marked.complete(null);
                  return proposed;
                },
                pool);
    Futures.onDone(
        finished,
        (done, failure) -> {
          underWay.remove(transaction);
          if (failure != null) {
            marked.completeExceptionally(pending(failure));
          }
        });
    return marked;
  }

  /** Unlike {@link #finish}, it does not wait for a participant that is down and not chosen. */
  CompletableFuture<Void> markCommitsIn(Predicate<Participant> chosen) {
    return CompletableFuture.allOf(
        state.activeHolders().stream()
            .map(HolderRow::getEnding)
            .filter(ending -> ending.getMarker().getFate() == Fate.FATE_COMMITTED)
            .flatMap(
                ending ->
                    ending.getParticipantsList().stream()
                        .filter(chosen)
                        .map(participant -> locator.mark(participant, ending.getMarker())))
            .toArray(CompletableFuture[]::new));
  }

  private static ApiException pending(Throwable cause) {
    String why = cause instanceof ApiException ? " " + cause.getMessage() : "";
    return new ApiException(
            Reason.REASON_TRANSACTION_PENDING,
            "A transaction is decided, but some partition does not show it yet." + why)
        .withOutcome(Outcome.OUTCOME_UNKNOWN);
  }
}
