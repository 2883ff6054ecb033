package dev.lockstep.server.listener.grpc;

import dev.lockstep.server.listener.grpc.admission.AdmissionInterceptor;
import dev.lockstep.server.listener.grpc.admission.EventLoops;
import dev.lockstep.wire.net.HostPorts;
import dev.lockstep.wire.net.HostResolver;
import io.grpc.ChannelCredentials;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * The connections over which calls are forwarded. All callers share them, so a full one is joined
 * by another: one caller's long polls must not keep the rest waiting. The callers' limits on open
 * calls bound how many there are.
 */
final class ForwardChannels implements AutoCloseable {
  private static final int CONNECT_TIMEOUT_MILLIS = 3000;

  /** Room for one call, until it is released. */
  record Lease(ManagedChannel channel, Runnable release) {}

  private static final class PooledChannel {
    final String address;
    final ManagedChannel channel;
    int calls;

    PooledChannel(String address, ManagedChannel channel) {
      this.address = address;
      this.channel = channel;
    }
  }

  private final ChannelCredentials credentials;
  private final Map<String, List<PooledChannel>> byMember = new HashMap<>();

  ForwardChannels(ChannelCredentials credentials) {
    this.credentials = credentials;
  }

  /** The peer transport must say that the member is up. */
  synchronized Lease lease(String member, String address) {
    List<PooledChannel> pool = byMember.computeIfAbsent(member, first -> new ArrayList<>());
    for (PooledChannel pooled : List.copyOf(pool)) {
      // The member is up, so gRPC's back-off from an earlier failure is out of date.
      if (!pooled.address.equals(address)
          || pooled.channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE) {
        pooled.channel.shutdown();
        pool.remove(pooled);
      } else if (pooled.calls < AdmissionInterceptor.MAX_CALLS_PER_CONNECTION) {
        return take(pooled);
      }
    }
    var added = new PooledChannel(address, dial(address));
    pool.add(added);
    return take(added);
  }

  private Lease take(PooledChannel pooled) {
    pooled.calls++;
    return new Lease(pooled.channel, () -> release(pooled));
  }

  private synchronized void release(PooledChannel pooled) {
    pooled.calls--;
  }

  /** A member that comes back may be at another IP address, and the old one may not answer. */
  void dropUnless(Predicate<String> isUp) {
    members().stream().filter(isUp.negate()).forEach(this::drop);
  }

  private synchronized List<String> members() {
    return List.copyOf(byMember.keySet());
  }

  private void drop(String member) {
    remove(member).forEach(pooled -> pooled.channel.shutdown());
  }

  private synchronized List<PooledChannel> remove(String member) {
    return Objects.requireNonNullElse(byMember.remove(member), List.of());
  }

  private ManagedChannel dial(String address) {
    return HostResolver.channelTo(
            HostPorts.parse(address),
            target -> EventLoops.dial(NettyChannelBuilder.forTarget(target, credentials)))
        .withOption(ChannelOption.CONNECT_TIMEOUT_MILLIS, CONNECT_TIMEOUT_MILLIS)
        // The peer transport may be up while this connection is dead. gRPC pings no more often.
        .keepAliveTime(10, TimeUnit.SECONDS)
        .keepAliveTimeout(3, TimeUnit.SECONDS)
        .keepAliveWithoutCalls(true)
        .proxyDetector(target -> null)
        .disableRetry()
        .directExecutor()
        .build();
  }

  @Override
  public synchronized void close() {
    byMember.values().forEach(pool -> pool.forEach(pooled -> pooled.channel.shutdownNow()));
  }
}
