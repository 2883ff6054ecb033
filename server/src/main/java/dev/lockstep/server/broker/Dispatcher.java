package dev.lockstep.server.broker;

import com.google.protobuf.Message;
import com.google.protobuf.MessageLite;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.Authorizer;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.wire.ApiException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * How every call of the broker begins and ends. It is authorized before any work, so a refused
 * caller learns nothing from validation or routing, and any failure becomes an {@link
 * ApiException}.
 */
record Dispatcher(Authorizer authorizer) {
  /** What a call takes beside its bytes, so that a flood of small ones is bounded too. */
  private static final long CALL_OVERHEAD_BYTES = 4 << 10;

  /** So that any request to a coordinator fits a Raft entry. */
  private static final int MAX_COORDINATOR_REQUEST_BYTES = 2 << 20;

  <R> CompletableFuture<R> read(
      Session session, Permission permission, Callable<CompletableFuture<R>> work) {
    return run(session, permission, work, ApiErrors::of);
  }

  /** A failure states the outcome of the write. */
  <R> CompletableFuture<R> write(
      Session session, Permission permission, Callable<CompletableFuture<R>> work) {
    return run(session, permission, work, ApiErrors::ofWrite);
  }

  /** A {@link #write} that the audit log records. */
  <R> CompletableFuture<R> change(
      Session session,
      Permission permission,
      Message request,
      Callable<CompletableFuture<R>> work) {
    return write(session, permission, session.audited(Change.of(request), work));
  }

  /** A {@link #read} that is charged to the quota for calls that wait for a coordinator. */
  <R> CompletableFuture<R> coordinatorRead(
      Session session,
      Permission permission,
      MessageLite request,
      Callable<CompletableFuture<R>> work) {
    return read(session, permission, () -> chargedForCoordinator(session, request, work));
  }

  <R> CompletableFuture<R> coordinatorWrite(
      Session session,
      Permission permission,
      MessageLite request,
      Callable<CompletableFuture<R>> work) {
    return write(session, permission, () -> chargedForCoordinator(session, request, work));
  }

  /** A read that may wait for long, and so fails as soon as the permission is revoked. */
  <R> CompletableFuture<R> longPoll(
      Session session, Permission permission, Callable<CompletableFuture<R>> work) {
    var result = new CompletableFuture<R>();
    Authorizer.Watch watch = authorizer.watch(session, permission, result::completeExceptionally);
    Futures.onDone(
        read(session, permission, work),
        (value, failure) -> {
          watch.close();
          if (failure != null) {
            result.completeExceptionally(failure);
          } else if (watch.revocation().isEmpty()) {
            result.complete(value);
          }
        });
    return result;
  }

  private <R> CompletableFuture<R> run(
      Session session,
      Permission permission,
      Callable<CompletableFuture<R>> work,
      Function<Throwable, ApiException> translate) {
    return Futures.attempt(
            () -> {
              authorizer.authorize(session, permission);
              return Futures.attempt(work)
                  .whenComplete(
                      (value, failure) -> {
                        if (failure != null
                            && Futures.cause(failure) instanceof ApiException refusal) {
                          session.auditIfDenied(refusal);
                        }
                      });
            })
        .exceptionally(
            failure -> {
              throw translate.apply(failure);
            });
  }

  private static <R> CompletableFuture<R> chargedForCoordinator(
      Session session, MessageLite request, Callable<CompletableFuture<R>> work) {
    ApiErrors.checkLimit(
        "The size of the request", request.getSerializedSize(), MAX_COORDINATOR_REQUEST_BYTES);
    return charged(session.quota().memory().coordinated(), "calls for coordinators", request, work);
  }

  /** Charges the request to the budget until the work is done, even if its caller has gone. */
  static <R> CompletableFuture<R> charged(
      ByteBudget budget, String what, MessageLite request, Callable<CompletableFuture<R>> work) {
    if (!budget.hasRoom()) {
      throw ApiErrors.overloaded(what);
    }
    long bytes = CALL_OVERHEAD_BYTES + request.getSerializedSize();
    budget.charge(bytes);
    return Futures.attempt(work).whenComplete((result, failure) -> budget.release(bytes));
  }
}
