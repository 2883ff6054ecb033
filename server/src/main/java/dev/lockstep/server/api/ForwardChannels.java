package dev.lockstep.server.api;

import dev.lockstep.server.guard.Guard;
import io.grpc.ChannelCredentials;
import io.grpc.ConnectivityState;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The connections over which calls are forwarded. All callers share them, so a full one is joined
 * by another: one caller's long polls must not keep the rest waiting. The callers' limits on open
 * calls bound how many there are.
 */
final class ForwardChannels implements AutoCloseable {
  /** Room for one call, until it is released. */
  record Lease(ManagedChannel channel, Runnable release) {}

  private static final class Route {
    final String address;
    final ManagedChannel channel;
    int calls;

    Route(String address, ManagedChannel channel) {
      this.address = address;
      this.channel = channel;
    }
  }

  private final ChannelCredentials credentials;
  private final Map<String, List<Route>> byMember = new HashMap<>();

  ForwardChannels(ChannelCredentials credentials) {
    this.credentials = credentials;
  }

  /** The peer link must say that the member is up. */
  synchronized Lease lease(String member, String address) {
    List<Route> routes = byMember.computeIfAbsent(member, first -> new ArrayList<>());
    for (Route route : List.copyOf(routes)) {
      // The member is up, so gRPC's back-off from an earlier failure is out of date.
      if (!route.address.equals(address)
          || route.channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE) {
        route.channel.shutdown();
        routes.remove(route);
      } else if (route.calls < Guard.MAX_CALLS_PER_CONNECTION) {
        return take(route);
      }
    }
    var added = new Route(address, dial(address));
    routes.add(added);
    return take(added);
  }

  private Lease take(Route route) {
    route.calls++;
    return new Lease(route.channel, () -> release(route));
  }

  private synchronized void release(Route route) {
    route.calls--;
  }

  private ManagedChannel dial(String address) {
    return Grpc.newChannelBuilder("dns:///" + address, credentials)
        .proxyDetector(target -> null)
        .disableRetry()
        .directExecutor()
        .build();
  }

  @Override
  public synchronized void close() {
    byMember.values().forEach(routes -> routes.forEach(route -> route.channel.shutdownNow()));
  }
}
