package dev.lockstep.server.listener.grpc;

import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.wire.ApiException;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Answers a unary call from a future. */
final class Replies {
  private Replies() {}

  static <A> void toRead(StreamObserver<A> caller, Callable<CompletableFuture<A>> work) {
    reply(caller, work, Errors::ofRead);
  }

  /** A failure says what became of the write. */
  static <A> void toWrite(StreamObserver<A> caller, Callable<CompletableFuture<A>> work) {
    reply(caller, work, Errors::ofWrite);
  }

  private static <A> void reply(
      StreamObserver<A> caller,
      Callable<CompletableFuture<A>> work,
      Function<Throwable, ApiException> explain) {
    // With a handler set, answering a caller that has gone is no error.
    ((ServerCallStreamObserver<A>) caller).setOnCancelHandler(() -> {});
    Futures.onDone(
        Futures.attempt(work),
        (answer, failure) -> {
          if (failure == null) {
            caller.onNext(answer);
            caller.onCompleted();
          } else {
            caller.onError(explain.apply(failure).toGrpc());
          }
        });
  }
}
