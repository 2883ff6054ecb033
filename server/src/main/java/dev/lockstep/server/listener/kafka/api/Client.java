package dev.lockstep.server.listener.kafka.api;

import com.google.common.net.HostAndPort;
import dev.lockstep.server.broker.BacklogReader;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.ProduceApi;
import dev.lockstep.server.broker.Topology;
import dev.lockstep.server.runtime.concurrent.SerialExecutor;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.Quota;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Source;
import dev.lockstep.wire.ApiException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** What is kept of a connection between its requests. */
public final class Client {
  private final InetSocketAddress remote;
  private final int listener;
  private final Broker broker;
  private final AccessControl access;
  private final FetchSession fetchSession = new FetchSession();
  private final BacklogReader backlog;
  private final Muting muting = new Muting();
  private final OwnMembers members = new OwnMembers();
  private final AtomicBoolean revoked = new AtomicBoolean();
  private ConnectionOrigin origin;
  private Quota quota;
  private SerialExecutor serial;
  private @Nullable Session session;
  private ProduceApi.@Nullable Pipeline pipeline;
  private boolean closed;

  /**
   * @param listener which of each node's Kafka addresses it is told
   */
  public Client(InetSocketAddress remote, int listener, Broker broker) {
    this.remote = remote;
    this.listener = listener;
    this.broker = broker;
    backlog = broker.fetch().newBacklogReader();
    access = broker.accessControl();
    origin = ConnectionOrigin.of(remote, Optional.empty());
    quota = access.quotaOfProbes(origin);
    serial = new SerialExecutor(quota.threads());
  }

  /** By the connection alone. With TLS and no certificate, it remains for SASL to tell. */
  public synchronized void identify(Optional<SSLSession> tls) {
    origin = access.authenticator().originOf(remote, tls);
    if (tls.isEmpty() || origin.certificate().isPresent()) {
      authenticate(access.authenticator().identify(origin, Optional.empty()));
    }
  }

  /**
   * Throws {@link ApiException} if the caller has too many connections. No other request may be
   * running.
   */
  public synchronized void authenticate(Caller caller) {
    if (closed) {
      return;
    }
    forgetCaller();
    // The pipeline has this one. Any other request has its own.
    Session next = access.sessionOf(caller, source("Produce"));
    next.quota().openConnection();
    session = next;
    quota = next.quota();
    serial = new SerialExecutor(quota.threads());
  }

  /** A client that turns to SASL is no longer its certificate's caller. */
  public synchronized void forgetCaller() {
    if (session != null) {
      session.quota().closeConnection();
      session = null;
    }
    if (pipeline != null) {
      pipeline.close();
      pipeline = null;
    }
  }

  public synchronized boolean isAuthenticated() {
    return session != null;
  }

  public synchronized Session session() {
    if (session == null) {
      throw unauthenticated();
    }
    return session;
  }

  public static ProtocolViolation unauthenticated() {
    return new ProtocolViolation(
        "It has shown no client certificate, and has not authenticated with SASL.");
  }

  public synchronized ConnectionOrigin origin() {
    return origin;
  }

  /** Counts and audits a refusal of the connection as a whole. */
  public synchronized void refused(String call, ApiException refusal) {
    access.refused(session == null ? "" : session.caller().name(), source(call), refusal);
  }

  private Source source(String call) {
    return new Source(Source.Protocol.KAFKA, host(), call);
  }

  public String host() {
    return origin().address();
  }

  /** Before it has authenticated, a small one that no caller shares. */
  public synchronized Quota quota() {
    return quota;
  }

  /** Where its requests are decoded and begun, in order. */
  public synchronized SerialExecutor serial() {
    return serial;
  }

  /** Empty if the node has no listener like the one that this client came to. */
  Optional<HostAndPort> addressOf(Topology.Node node) {
    return node.kafkaAddresses().stream().skip(listener).findFirst().map(HostAndPort::fromString);
  }

  public Muting muting() {
    return muting;
  }

  BacklogReader backlog() {
    return backlog;
  }

  OwnMembers members() {
    return members;
  }

  FetchSession fetchSession() {
    return fetchSession;
  }

  /** One that was revoked is replaced, since its caller may get rules again. */
  synchronized ProduceApi.Pipeline pipeline() {
    if (pipeline != null && revoked.getAndSet(false)) {
      pipeline.close();
      pipeline = null;
    }
    if (pipeline == null) {
      pipeline = broker.produce().openPipeline(session(), refusal -> revoked.set(true));
    }
    return pipeline;
  }

  /** If not, the action is run once there is. */
  public boolean hasRoomToWrite(Runnable onRoom) {
    if (quota().memory().produced().hasRoom()) {
      return true;
    }
    pipeline().whenRoom(onRoom);
    return false;
  }

  public synchronized void close() {
    closed = true;
    muting.close();
    forgetCaller();
  }
}
