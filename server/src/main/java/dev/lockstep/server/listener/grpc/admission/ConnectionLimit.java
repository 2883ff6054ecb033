package dev.lockstep.server.listener.grpc.admission;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.server.security.Authenticator;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.Quota;
import dev.lockstep.wire.ApiException;
import io.grpc.Attributes;
import io.grpc.Grpc;
import io.grpc.ServerTransportFilter;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.netty.channel.Channel;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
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

  private static final String TOO_MANY = "The node has too many connections.";

  private final Authenticator authenticator;
  private final int limit;
  private final SocketLimit sockets;
  private final Probation probation;
  private final Multiset<String> byAddress = HashMultiset.create();
  private final TokenBucket warnings = new TokenBucket(1, Duration.ofSeconds(30));

  ConnectionLimit(
      Authenticator authenticator, int limit, SocketLimit sockets, Probation probation) {
    this.probation = probation;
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
    SocketAddress local = transport.get(Grpc.TRANSPORT_ATTR_LOCAL_ADDR);
    boolean admitted = admit(origin);
    if (!admitted && authenticator.checksCertificates()) {
      throw refusalOf(origin);
    }
    Optional<Channel> socket = sockets.handshakeDone(local, remote);
    var connection = new Connection(origin);
    if (!admitted) {
      Channel beyondLimit = socket.orElseThrow(() -> refusalOf(origin));
      connection.onProbation = beyondLimit;
      probation.begin(beyondLimit);
    }
    return transport.toBuilder().set(OF_CALL, connection).build();
  }

  private StatusRuntimeException refusalOf(ConnectionOrigin origin) {
    warnOf(origin);
    return Status.RESOURCE_EXHAUSTED.withDescription(TOO_MANY).asRuntimeException();
  }

  private void warnOf(ConnectionOrigin origin) {
    if (warnings.tryTake()) {
      LOG.warn(
          "Closed a connection from {}: max-connections and the limit on open files allow {}, and half of that for one address",
          origin.address(),
          limit);
    }
  }

  /** Other nodes must get in however many clients there are. */
  private synchronized boolean admit(ConnectionOrigin origin) {
    boolean hasRoom = byAddress.size() < limit && byAddress.count(origin.address()) < limit / 2;
    return (hasRoom || origin.isNode()) && byAddress.add(origin.address());
  }

  /** Counts it in if its call is forwarded, and otherwise closes it. */
  private synchronized void endProbation(Connection connection, boolean forwarded) {
    Channel socket = connection.onProbation;
    if (socket == null) {
      return;
    } else if (!forwarded || !socket.isOpen()) {
      warnOf(connection.origin);
      var unused = socket.close();
      throw new ApiException(REASON_OVERLOADED, TOO_MANY);
    }
    probation.passed(socket);
    byAddress.add(connection.origin.address());
    connection.onProbation = null;
  }

  @Override
  public synchronized void transportTerminated(@Nullable Attributes transport) {
    Connection connection = transport == null ? null : transport.get(OF_CALL);
    if (connection != null) {
      if (connection.onProbation == null) {
        byAddress.remove(connection.origin.address());
      }
      connection.close();
    }
  }

  /** It counts for each caller that has used it, since a token comes only with a call. */
  final class Connection {
    final ConnectionOrigin origin;
    private final Set<Quota> users = new HashSet<>();
    private volatile @Nullable Channel onProbation;
    private boolean closed;

    Connection(ConnectionOrigin origin) {
      this.origin = origin;
    }

    /** Throws {@link ApiException} if it is beyond the limit, and the call is not a node's. */
    void admitCall(boolean forwarded) {
      if (onProbation != null) {
        endProbation(this, forwarded);
      }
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
