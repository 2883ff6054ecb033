package dev.lockstep.client.routing;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.common.net.HostAndPort;
import com.google.common.util.concurrent.ListenableFuture;
import dev.lockstep.wire.UserText;
import io.grpc.CallOptions;
import io.grpc.ChannelCredentials;
import io.grpc.ClientCall;
import io.grpc.ConnectivityState;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.ClientCalls;

/** The connection to one address. Call listeners run on network threads and must not block. */
public final class Node {
  /** Fixed, so that a read is fast from its first byte and an idle reader's memory is bounded. */
  private static final int FLOW_CONTROL_WINDOW_BYTES = 8 << 20;

  private static final long RECONNECT_INTERVAL_NANOS = MILLISECONDS.toNanos(100);

  private final String address;
  private final ManagedChannel channel;
  private volatile long lastReconnectNanos = System.nanoTime();
  private volatile boolean unreachable;

  Node(String address, ChannelCredentials credentials) {
    HostAndPort target = parse(address);
    this.address = address;
    this.channel =
        NettyChannelBuilder.forAddress(target.getHost(), target.getPort(), credentials)
            .directExecutor()
            // A hidden retry would buffer streams and blur what was sent.
            .disableRetry()
            .disableServiceConfigLookUp()
            .flowControlWindow(FLOW_CONTROL_WINDOW_BYTES)
            .keepAliveTime(15, SECONDS)
            .keepAliveTimeout(10, SECONDS)
            .build();
  }

  /** Throws {@link IllegalArgumentException} unless the address is HOST:PORT. */
  public static HostAndPort parse(String address) {
    String complaint = UserText.quote(address) + " is not HOST:PORT, such as localhost:9401.";
    HostAndPort parsed;
    try {
      parsed = HostAndPort.fromString(address);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(complaint, e);
    }
    if (parsed.getPortOrDefault(0) == 0 || !parsed.getHost().matches("[\\w.:%-]+")) {
      throw new IllegalArgumentException(complaint);
    }
    return parsed;
  }

  /** A call that ends with the given context, and not with whatever the calling thread serves. */
  public <Q, A> ClientCall<Q, A> newCall(MethodDescriptor<Q, A> method, Context context) {
    return newCall(method, context, CallOptions.DEFAULT);
  }

  public <Q, A> ClientCall<Q, A> newCall(
      MethodDescriptor<Q, A> method, Context context, CallOptions options) {
    cutBackoffShort();
    Context previous = context.attach();
    try {
      return channel.newCall(method, options);
    } finally {
      context.detach(previous);
    }
  }

  <Q, A> ListenableFuture<A> ask(MethodDescriptor<Q, A> method, Q request, Deadline deadline) {
    return ClientCalls.futureUnaryCall(
        newCall(method, Context.ROOT, CallOptions.DEFAULT.withDeadline(deadline)), request);
  }

  /** Left alone, gRPC waits up to two minutes before it tries a restarted node again. */
  private void cutBackoffShort() {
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

  void close() {
    channel.shutdownNow();
  }

  @Override
  public String toString() {
    return address;
  }
}
