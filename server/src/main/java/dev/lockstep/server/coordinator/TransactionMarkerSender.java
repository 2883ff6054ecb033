package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Ending;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Participant;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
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
import java.util.stream.Stream;

/** Sends the markers of decided transactions to their participants. Any step may be repeated. */
final class TransactionMarkerSender {
  private final Coordinator state;
  private final MetadataCache metadataCache;
  private final DelegatingProposer proposer;
  private final Executor pool;
  private final Function<Coordinate.Builder, CompletableFuture<Decision>> commit;

  /** Each is removed once the coordinator has recorded its end, or it has failed. */
  private final Map<Transaction, CompletableFuture<Void>> inFlight = new ConcurrentHashMap<>();

  TransactionMarkerSender(
      Coordinator state,
      MetadataCache metadataCache,
      DelegatingProposer proposer,
      Executor pool,
      Function<Coordinate.Builder, CompletableFuture<Decision>> commit) {
    this.state = state;
    this.metadataCache = metadataCache;
    this.proposer = proposer;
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
    CompletableFuture<Void> earlier = inFlight.putIfAbsent(transaction, marked);
    if (earlier != null) {
      return earlier;
    }
    CompletableFuture<Decision> finished =
        markAll(ending, any -> true)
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
          inFlight.remove(transaction);
          if (failure != null) {
            marked.completeExceptionally(pending(failure));
          }
        });
    return marked;
  }

  /** Unlike {@link #finish}, it does not wait for a participant that is down and not chosen. */
  CompletableFuture<Void> markCommitsIn(Predicate<Participant> chosen) {
    return LocalCut.all(
        state.activeHolders().stream()
            .map(HolderRow::getEnding)
            .filter(ending -> ending.getMarker().getFate() == Fate.FATE_COMMITTED)
            .map(ending -> markAll(ending, chosen)));
  }

  private CompletableFuture<Void> markAll(Ending ending, Predicate<Participant> chosen) {
    Stream<Participant> participants = ending.getParticipantsList().stream().filter(chosen);
    return LocalCut.all(participants.map(each -> mark(each, ending.getMarker())));
  }

  /** A partition that has been deleted needs no marker. */
  private CompletableFuture<?> mark(Participant to, Marker marker) {
    return metadataCache
        .lookUp(
            metadata ->
                new Partition(metadata.topic(to.getTopic(), to.getTopicId()), to.getPartition()))
        .thenCompose(found -> proposer.commit(found, Operation.newBuilder().setMark(marker)))
        .exceptionallyCompose(
            failure ->
                Futures.cause(failure) instanceof ApiException refusal
                        && (refusal.reason() == Reason.REASON_UNKNOWN_TOPIC
                            || refusal.reason() == Reason.REASON_UNKNOWN_PARTITION)
                    ? CompletableFuture.completedFuture(Verdict.getDefaultInstance())
                    : CompletableFuture.failedFuture(failure));
  }

  private static ApiException pending(Throwable cause) {
    String why = cause instanceof ApiException ? " " + cause.getMessage() : "";
    return new ApiException(
            Reason.REASON_TRANSACTION_PENDING,
            "A transaction is decided, but some partition does not show it yet." + why)
        .withOutcome(Outcome.OUTCOME_UNKNOWN);
  }
}
