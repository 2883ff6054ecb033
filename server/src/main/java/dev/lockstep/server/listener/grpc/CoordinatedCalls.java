package dev.lockstep.server.listener.grpc;

import com.google.protobuf.MessageLite;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.listener.grpc.Forwarder.Call;
import dev.lockstep.server.listener.grpc.admission.Quota;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;

/** Takes a call about a group or a transactional id to the leader of its coordinator. */
final class CoordinatedCalls {
  /** What a call holds beside its bytes, so that a flood of small ones is bounded too. */
  private static final int CALL_BYTES = 4 << 10;

  /** So that any of them fits a Raft entry. */
  private static final int MAX_REQUEST_BYTES = 2 << 20;

  private final CoordinatorService coordinators;
  private final Forwarder forwarder;

  CoordinatedCalls(CoordinatorService coordinators, Forwarder forwarder) {
    this.coordinators = coordinators;
    this.forwarder = forwarder;
  }

  /**
   * For a call that needs a coordinator, even if they must be created.
   *
   * @param check refuses a bad request, before anything is created
   */
  <Q extends MessageLite, A> void write(
      Call<Q, A> call,
      StreamObserver<A> caller,
      String name,
      Callable<CompletableFuture<?>> check,
      BiFunction<Partition, ActiveCoordinator, CompletableFuture<A>> work) {
    Replies.toWrite(
        caller,
        () ->
            bounded(
                call,
                () ->
                    check
                        .call()
                        .thenCompose(checked -> coordinators.provide(name))
                        .thenCompose(found -> atLeader(found, call, work))));
  }

  /** For a call about a group, which has its answer at once if no coordinator exists. */
  <Q extends MessageLite, A> CompletableFuture<A> aboutGroup(
      Call<Q, A> call,
      String group,
      Supplier<A> ifNone,
      Function<ActiveCoordinator, CompletableFuture<A>> work) {
    Coordination.checkName("group name", group);
    return about(call, group, ifNone, work);
  }

  /** The same, for a transactional id. */
  <Q extends MessageLite, A> CompletableFuture<A> aboutTransactionalId(
      Call<Q, A> call,
      String id,
      Supplier<A> ifNone,
      Function<ActiveCoordinator, CompletableFuture<A>> work) {
    Coordination.checkName("transactional id", id);
    return about(call, id, ifNone, work);
  }

  /** For a call that names its coordinator by number. */
  <Q extends MessageLite, A> CompletableFuture<A> atCoordinator(
      Call<Q, A> call,
      int number,
      A ifNone,
      BiFunction<Partition, ActiveCoordinator, CompletableFuture<A>> work) {
    return bounded(
        call,
        () ->
            coordinators
                .all()
                .thenCompose(
                    all ->
                        all.isEmpty()
                            ? CompletableFuture.completedFuture(ifNone)
                            : atLeader(all.get(number), call, work)));
  }

  private <Q extends MessageLite, A> CompletableFuture<A> about(
      Call<Q, A> call,
      String name,
      Supplier<A> ifNone,
      Function<ActiveCoordinator, CompletableFuture<A>> work) {
    return bounded(
        call,
        () ->
            coordinators
                .find(name)
                .thenCompose(
                    found ->
                        found
                            .map(
                                coordinator ->
                                    atLeader(coordinator, call, (at, active) -> work.apply(active)))
                            .orElseGet(() -> CompletableFuture.completedFuture(ifNone.get()))));
  }

  /** The default for 0; otherwise it must lie within the limits. */
  static int timeoutMs(String field, int given, Duration usual, Duration most) {
    if (given != 0 && (given < Coordination.MIN_TIMEOUT.toMillis() || given > most.toMillis())) {
      throw Errors.invalid(
          "%s must be from %s to %s, but is %s."
              .formatted(field, Coordination.MIN_TIMEOUT.toMillis(), most.toMillis(), given));
    }
    return given == 0 ? (int) usual.toMillis() : given;
  }

  private <Q, A> CompletableFuture<A> atLeader(
      Partition coordinator,
      Call<Q, A> call,
      BiFunction<Partition, ActiveCoordinator, CompletableFuture<A>> work) {
    return forwarder.atLeader(
        coordinator, call, () -> work.apply(coordinator, coordinators.lead(coordinator)));
  }

  private <A> CompletableFuture<A> bounded(
      Call<? extends MessageLite, A> call, Callable<CompletableFuture<A>> work) {
    int bytes = call.request().getSerializedSize();
    if (bytes > MAX_REQUEST_BYTES) {
      throw Errors.tooLarge("The size of the request", bytes, MAX_REQUEST_BYTES);
    }
    ByteBudget unanswered = Quota.current().memory().coordinated();
    if (!unanswered.hasRoom()) {
      throw new ApiException(
          Reason.REASON_OVERLOADED, "The node has too many calls for coordinators in hand. Retry.");
    }
    unanswered.charge(CALL_BYTES + bytes);
    return Futures.attempt(work)
        .whenComplete((answer, failure) -> unanswered.release(CALL_BYTES + bytes));
  }
}
