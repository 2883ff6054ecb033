package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A gRPC call that nobody waits for. Its answers stay unread until {@link #read} is called. */
final class OpenCall<Q, A> extends ClientCall.Listener<A> {
  private final ClientCall<Q, A> call;
  private final CompletableFuture<Void> begun = new CompletableFuture<>();
  private final Stopwatch open = Stopwatch.createStarted();
  private volatile @Nullable A answer;
  private volatile @Nullable Status end;

  private OpenCall(ClientCall<Q, A> call) {
    this.call = call;
  }

  /** It has sent nothing yet. */
  static <Q, A> OpenCall<Q, A> start(Channel channel, MethodDescriptor<Q, A> method) {
    return start(channel, method, CallOptions.DEFAULT.withDeadlineAfter(GrpcCalls.TIMEOUT));
  }

  static <Q, A> OpenCall<Q, A> start(
      Channel channel, MethodDescriptor<Q, A> method, CallOptions options) {
    var started = new OpenCall<>(channel.newCall(method, options));
    started.call.start(started, new Metadata());
    return started;
  }

  /** Its only message. */
  OpenCall<Q, A> send(Q request) {
    call.sendMessage(request);
    call.halfClose();
    return this;
  }

  OpenCall<Q, A> read() {
    call.request(Integer.MAX_VALUE);
    return this;
  }

  /** Waits until the node has begun to answer, or has refused. */
  void awaitBeginning() {
    begun.join();
  }

  /** The last so far. */
  Optional<A> answer() {
    return Optional.ofNullable(answer);
  }

  boolean hasEnded() {
    return end != null;
  }

  /** Call once it has ended. */
  Duration lifetime() {
    return open.elapsed();
  }

  boolean hasEndedWith(String text) {
    return String.valueOf(end).contains(text);
  }

  /** How many have ended with the text in their status. */
  static long countEnded(List<? extends OpenCall<?, ?>> calls, String text) {
    return calls.stream().filter(each -> each.hasEndedWith(text)).count();
  }

  @Override
  public void onHeaders(Metadata headers) {
    begun.complete(null);
  }

  @Override
  public void onMessage(A message) {
    answer = message;
  }

  @Override
  public void onClose(Status status, Metadata trailers) {
    open.stop();
    end = status;
    begun.complete(null);
  }
}
