package dev.lockstep.server.listener.grpc.admission;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.server.security.Authenticator;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.Quota;
import io.grpc.Attributes;
import io.grpc.Grpc;
import io.grpc.ServerTransportFilter;
import io.grpc.Status;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts connections once their handshake is done, and closes those that are too many. */
final class ConnectionLimit extends ServerTransportFilter {
  static final Attributes.Key<Connection> OF_CALL = Attributes.Key.create("connection");

  private static final Logger LOG = LoggerFactory.getLogger(ConnectionLimit.class);

  private final Authenticator authenticator;
  private final int limit;
  private final SocketLimit sockets;
  private final Multiset<String> byAddress = HashMultiset.create();
  private final TokenBucket warnings = new TokenBucket(1, Duration.ofSeconds(30));

  ConnectionLimit(Authenticator authenticator, int limit, SocketLimit sockets) {
    this.authenticator = authenticator;
    this.limit = limit;
    this.sockets = sockets;
  }

  @Override
  public Attributes transportReady(Attributes transport) {
    var remote =
        (InetSocketAddress) Objects.requireNonNull(transport.get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR));
    ConnectionOrigin origin =
        authenticator.originOf(
            remote, Optional.ofNullable(transport.get(Grpc.TRANSPORT_ATTR_SSL_SESSION)));
    if (!admit(origin)) {
      if (warnings.tryTake()) {
        LOG.warn(
            "Closed a connection from {}: max-connections and the limit on open files allow {}, and half of that for one address",
            origin.address(),
            limit);
      }
      throw Status.RESOURCE_EXHAUSTED
          .withDescription("The node has too many connections.")
          .asRuntimeException();
    }
    sockets.handshakeDone(transport.get(Grpc.TRANSPORT_ATTR_LOCAL_ADDR), remote);
    return transport.toBuilder().set(OF_CALL, new Connection(origin)).build();
  }

  /** Other nodes must get in however many clients there are. */
  private synchronized boolean admit(ConnectionOrigin origin) {
    boolean hasRoom = byAddress.size() < limit && byAddress.count(origin.address()) < limit / 2;
    return (hasRoom || origin.isNode()) && byAddress.add(origin.address());
  }

  @Override
  public synchronized void transportTerminated(@Nullable Attributes transport) {
    Connection connection = transport == null ? null : transport.get(OF_CALL);
    if (connection != null) {
      byAddress.remove(connection.origin.address());
      connection.close();
    }
  }

  /** It counts for each caller that has used it, since a token comes only with a call. */
  static final class Connection {
    final ConnectionOrigin origin;
    private final Set<Quota> users = new HashSet<>();
    private boolean closed;

    Connection(ConnectionOrigin origin) {
      this.origin = origin;
    }

    synchronized void useFor(Quota caller) {
      if (!closed && !users.contains(caller)) {
        caller.openConnection();
        users.add(caller);
      }
    }

    private synchronized void close() {
      closed = true;
      users.forEach(Quota::closeConnection);
    }
  }
}
