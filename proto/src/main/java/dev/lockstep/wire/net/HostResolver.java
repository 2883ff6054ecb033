package dev.lockstep.wire.net;

import com.google.common.net.HostAndPort;
import io.grpc.EquivalentAddressGroup;
import io.grpc.ManagedChannelBuilder;
import io.grpc.NameResolver;
import io.grpc.ProxiedSocketAddress;
import io.grpc.ProxyDetector;
import io.grpc.Status;
import io.grpc.StatusOr;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Finds the addresses of one channel's host. gRPC's own resolver refuses names that a URI cannot
 * hold, and does not look again for 30 s, however often a connection fails.
 */
public final class HostResolver extends NameResolver.Factory {
  private static final String SCHEME = "lockstep";

  private final HostAndPort address;
  private volatile boolean lookedUpBefore;

  private HostResolver(HostAndPort address) {
    this.address = address;
  }

  /** Returns a builder of a channel to the address, made by a transport's {@code forTarget}. */
  @SuppressWarnings("deprecation") // The stable alternative is a registry for the whole JVM.
  public static <B extends ManagedChannelBuilder<B>> B channelTo(
      HostAndPort address, Function<String, B> forTarget) {
    return forTarget.apply(SCHEME + ":///node").nameResolverFactory(new HostResolver(address));
  }

  @Override
  public String getDefaultScheme() {
    return SCHEME;
  }

  @Override
  public NameResolver newNameResolver(URI target, NameResolver.Args args) {
    return new Resolver(args);
  }

  private StatusOr<List<EquivalentAddressGroup>> lookUp(ProxyDetector proxies) {
    String host = address.getHost();
    try {
      ProxiedSocketAddress proxied =
          proxies.proxyFor(InetSocketAddress.createUnresolved(host, address.getPort()));
      if (proxied != null) {
        return StatusOr.fromValue(List.of(new EquivalentAddressGroup(proxied)));
      }
      boolean again = lookedUpBefore;
      lookedUpBefore = true;
      List<InetAddress> found =
          again ? HostLookup.SYSTEM.fresh(host) : HostLookup.SYSTEM.cached(host);
      return StatusOr.fromValue(
          found.stream()
              .map(ip -> new EquivalentAddressGroup(new InetSocketAddress(ip, address.getPort())))
              .toList());
    } catch (IOException | RuntimeException e) {
      return StatusOr.fromStatus(
          Status.UNAVAILABLE.withDescription("Unable to resolve host " + host).withCause(e));
    }
  }

  /** Its state belongs to the channel's synchronization context. */
  private final class Resolver extends NameResolver {
    private final Args args;
    private @Nullable Listener2 listener;
    private boolean resolving;

    Resolver(Args args) {
      this.args = args;
    }

    @Override
    public String getServiceAuthority() {
      return HostPorts.authorityOf(address);
    }

    @Override
    public void start(Listener2 listener) {
      this.listener = listener;
      refresh();
    }

    @Override
    public void refresh() {
      if (listener == null || resolving) {
        return;
      }
      resolving = true;
      Objects.requireNonNull(args.getOffloadExecutor())
          .execute(
              () -> {
                var found = lookUp(args.getProxyDetector());
                args.getSynchronizationContext().execute(() -> report(found));
              });
    }

    private void report(StatusOr<List<EquivalentAddressGroup>> found) {
      resolving = false;
      if (listener != null) {
        var unused =
            listener.onResult2(ResolutionResult.newBuilder().setAddressesOrError(found).build());
      }
    }

    @Override
    public void shutdown() {
      listener = null;
    }
  }
}
