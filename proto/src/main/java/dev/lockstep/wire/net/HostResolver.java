package dev.lockstep.wire.net;

import com.google.common.net.HostAndPort;
import io.grpc.EquivalentAddressGroup;
import io.grpc.ManagedChannelBuilder;
import io.grpc.NameResolver;
import io.grpc.ProxiedSocketAddress;
import io.grpc.ProxyDetector;
import io.grpc.Status;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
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

  /** Returns what to tell the channel. */
  private Consumer<NameResolver.Listener2> lookUp(ProxyDetector proxies) {
    String host = address.getHost();
    try {
      ProxiedSocketAddress proxied =
          proxies.proxyFor(InetSocketAddress.createUnresolved(host, address.getPort()));
      if (proxied != null) {
        return resultOf(List.of(new EquivalentAddressGroup(proxied)));
      }
      boolean again = lookedUpBefore;
      lookedUpBefore = true;
      List<InetAddress> found =
          again ? HostLookup.SYSTEM.fresh(host) : HostLookup.SYSTEM.cached(host);
      return resultOf(
          found.stream()
              .map(ip -> new EquivalentAddressGroup(new InetSocketAddress(ip, address.getPort())))
              .toList());
    } catch (IOException | RuntimeException e) {
      Status failure =
          Status.UNAVAILABLE.withDescription("Unable to resolve host " + host).withCause(e);
      return listener -> listener.onError(failure);
    }
  }

  @SuppressWarnings("deprecation") // An application's older gRPC lacks setAddressesOrError.
  private static Consumer<NameResolver.Listener2> resultOf(List<EquivalentAddressGroup> addresses) {
    var result = NameResolver.ResolutionResult.newBuilder().setAddresses(addresses).build();
    return listener -> listener.onResult(result);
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

    private void report(Consumer<Listener2> found) {
      resolving = false;
      if (listener != null) {
        found.accept(listener);
      }
    }

    @Override
    public void shutdown() {
      listener = null;
    }
  }
}
