package dev.lockstep.client.routing;

import static com.google.common.util.concurrent.MoreExecutors.directExecutor;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.ListenableFuture;
import dev.lockstep.wire.net.HostPorts;
import dev.lockstep.wire.net.HostResolver;
import io.grpc.CallOptions;
import io.grpc.ChannelCredentials;
import io.grpc.ClientCall;
import io.grpc.ClientStreamTracer;
import io.grpc.ClientStreamTracer.StreamInfo;
import io.grpc.ConnectivityState;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.stub.ClientCalls;
import java.util.OptionalLong;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** The connection to one address. Call listeners run on network threads and must not block. */
public final class NodeConnection {
  /** Fixed, so that a read is fast from its first byte and an idle reader's memory is bounded. */
  private static final int FLOW_CONTROL_WINDOW_BYTES = 8 << 20;

  /** Reads of the socket grow to this while they come back full. */
  private static final int MAX_READ_BYTES = 256 << 10;

  private static final long RECONNECT_INTERVAL_NANOS = MILLISECONDS.toNanos(100);

  /** A name may have further addresses to try. */
  private static final int CONNECT_TIMEOUT_MILLIS = 3000;

  private static final long FIRST_SILENCE_LIMIT_NANOS = SECONDS.toNanos(4);
  private static final long LAST_SILENCE_LIMIT_NANOS = SECONDS.toNanos(32);

  private final String address;
  private final ManagedChannel channel;
  private volatile long lastReconnectNanos = System.nanoTime();
  private volatile boolean unreachable;
  private volatile OptionalLong gaveRoutesNanos = OptionalLong.empty();

  /** When the node last answered, or its connection was last replaced. */
  private long lastProgressNanos = System.nanoTime();

  /** When the first question since then was put, if it went unanswered. */
  private OptionalLong silentSinceNanos = OptionalLong.empty();

  /** It grows, so that a handshake that is merely slow gets to finish. */
  private long silenceLimitNanos = FIRST_SILENCE_LIMIT_NANOS;

  @SuppressWarnings("deprecation") // An application's older gRPC lacks RECVBUF_ALLOCATOR.
  NodeConnection(String address, ChannelCredentials credentials) {
    this.address = address;
    this.channel =
        HostResolver.channelTo(
                HostPorts.parse(address),
                target -> NettyChannelBuilder.forTarget(target, credentials))
            .withOption(ChannelOption.CONNECT_TIMEOUT_MILLIS, CONNECT_TIMEOUT_MILLIS)
            .withOption(
                ChannelOption.RCVBUF_ALLOCATOR,
                new AdaptiveRecvByteBufAllocator(64, 2048, MAX_READ_BYTES))
            .directExecutor()
            // A hidden retry would buffer streams and blur what was sent.
            .disableRetry()
            .disableServiceConfigLookUp()
            .flowControlWindow(FLOW_CONTROL_WINDOW_BYTES)
            .keepAliveTime(10, SECONDS)
            .keepAliveTimeout(10, SECONDS)
            .build();
  }

  /** A call that ends with the given context, and not with whatever the calling thread serves. */
  public <Q, A> ClientCall<Q, A> newCall(MethodDescriptor<Q, A> method, Context context) {
    return newCall(method, context, CallOptions.DEFAULT);
  }

  /** The same, watched by a tracer. With retries disabled, a call has only one stream. */
  public <Q, A> ClientCall<Q, A> newCall(
      MethodDescriptor<Q, A> method, Context context, ClientStreamTracer tracer) {
    var factory =
        new ClientStreamTracer.Factory() {
          @Override
          public ClientStreamTracer newClientStreamTracer(StreamInfo info, Metadata headers) {
            return tracer;
          }
        };
    return newCall(method, context, CallOptions.DEFAULT.withStreamTracerFactory(factory));
  }

  private <Q, A> ClientCall<Q, A> newCall(
      MethodDescriptor<Q, A> method, Context context, CallOptions options) {
    resetConnectBackoff();
    Context previous = context.attach();
    try {
      return channel.newCall(method, options);
    } finally {
      context.detach(previous);
    }
  }

  <Q, A> ListenableFuture<A> ask(MethodDescriptor<Q, A> method, Q request, Deadline deadline) {
    long askedNanos = System.nanoTime();
    ListenableFuture<A> answer =
        ClientCalls.futureUnaryCall(
            newCall(method, Context.ROOT, CallOptions.DEFAULT.withDeadline(deadline)), request);
    answer.addListener(() -> watchForSilence(answer, askedNanos), directExecutor());
    return answer;
  }

  /**
   * A machine that is gone closes no connection, and keepalive takes 20 s to tell. So silence has
   * the name looked up again, and then the connection replaced. Open calls stay on the old one.
   */
  private void watchForSilence(Future<?> answer, long askedNanos) {
    if (answer.isCancelled()) {
      return;
    }
    try {
      Futures.getDone(answer);
      noteAnswer();
    } catch (ExecutionException e) {
      if (Status.fromThrowable(e).getCode() != Status.Code.DEADLINE_EXCEEDED) {
        noteAnswer();
      } else if (isSilentTooLong(askedNanos)) {
        channel.enterIdle();
      } else {
        channel.resetConnectBackoff();
      }
    }
  }

  private synchronized void noteAnswer() {
    lastProgressNanos = System.nanoTime();
    silentSinceNanos = OptionalLong.empty();
    silenceLimitNanos = FIRST_SILENCE_LIMIT_NANOS;
  }

  private synchronized boolean isSilentTooLong(long askedNanos) {
    long now = System.nanoTime();
    long since =
        silentSinceNanos.orElse(
            askedNanos - lastProgressNanos > 0 ? askedNanos : lastProgressNanos);
    if (now - since < silenceLimitNanos) {
      silentSinceNanos = OptionalLong.of(since);
      return false;
    }
    lastProgressNanos = now;
    silentSinceNanos = OptionalLong.empty();
    silenceLimitNanos = Math.min(2 * silenceLimitNanos, LAST_SILENCE_LIMIT_NANOS);
    return true;
  }

  /** Left alone, gRPC waits up to two minutes before it tries a restarted node again. */
  private void resetConnectBackoff() {
    long now = System.nanoTime();
    if (channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE
        && now - lastReconnectNanos > RECONNECT_INTERVAL_NANOS) {
      lastReconnectNanos = now;
      channel.resetConnectBackoff();
    }
  }

  /** Whether it left the latest question unanswered. */
  boolean isUnreachable() {
    return unreachable;
  }

  void setUnreachable(boolean unreachable) {
    this.unreachable = unreachable;
  }

  void noteRoutesGiven() {
    gaveRoutesNanos = OptionalLong.of(System.nanoTime());
  }

  public boolean gaveRoutesWithin(long nanos, long now) {
    OptionalLong given = gaveRoutesNanos;
    return given.isPresent() && now - given.getAsLong() < nanos;
  }

  void close() {
    channel.shutdownNow();
  }

  @Override
  public String toString() {
    return address;
  }
}
