package dev.lockstep.server.listener.grpc;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.grpc.stub.StreamObserver;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;

/** What a streaming call has delivered so far. */
final class Received<T> implements StreamObserver<T> {
  final List<T> messages = new CopyOnWriteArrayList<>();
  private final CompletableFuture<List<T>> ended = new CompletableFuture<>();

  List<T> awaitEnd() {
    return ended.orTimeout(PATIENCE.toSeconds(), SECONDS).join();
  }

  @Override
  public void onNext(T message) {
    messages.add(message);
  }

  @Override
  public void onError(Throwable failure) {
    ended.completeExceptionally(failure);
  }

  @Override
  public void onCompleted() {
    ended.complete(messages);
  }
}
