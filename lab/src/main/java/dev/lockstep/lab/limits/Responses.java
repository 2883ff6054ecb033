package dev.lockstep.lab.limits;

import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** The messages of a gRPC stream, for a caller that waits for each. */
final class Responses<T> implements StreamObserver<T> {
  private final BlockingQueue<Supplier<T>> arrived = new LinkedBlockingQueue<>();

  /** Throws the stream's failure. */
  T next() {
    return poll(GrpcCalls.TIMEOUT)
        .orElseThrow(() -> new LabException(Waiting.timedOut("a message", GrpcCalls.TIMEOUT)));
  }

  Optional<T> poll(Duration timeout) {
    try {
      return Optional.ofNullable(arrived.poll(timeout.toMillis(), TimeUnit.MILLISECONDS))
          .map(Supplier::get);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw LabException.stopping();
    }
  }

  @Override
  public void onNext(T message) {
    arrived.add(() -> message);
  }

  @Override
  public void onError(Throwable failure) {
    arrived.add(
        () -> {
          throw Status.fromThrowable(failure)
              .asRuntimeException(Status.trailersFromThrowable(failure));
        });
  }

  @Override
  public void onCompleted() {
    onError(Status.ABORTED.withDescription("The stream has ended.").asRuntimeException());
  }
}
