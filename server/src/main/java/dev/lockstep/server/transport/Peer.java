package dev.lockstep.server.transport;

import com.google.common.net.HostAndPort;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.state.Member;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Another member, and this node's connection to it, which is redialled whenever it is down. */
public final class Peer {
  private static final Logger LOG = LoggerFactory.getLogger(Peer.class);
  private static final Duration REDIAL_INTERVAL = Duration.ofMillis(250);
  private static final int ATTEMPTS_PER_SEED_LOOKUP = 4;

  private final PeerTransport transport;

  private final String id;
  private final ByteBudget window;
  private final PeriodicTask dialler;
  private volatile Member member;
  private volatile boolean heardFrom;
  private volatile @Nullable Connection connection;
  private volatile long lastUpNanos = System.nanoTime();
  private volatile long connectedNanos;
  private int failedAttempts;
  private String lastRefusal = "";

  Peer(PeerTransport transport, Member member, long windowBytes) {
    this.transport = transport;

    this.member = member;
    id = MemberIds.of(member);
    window = new ByteBudget(windowBytes);
    dialler = new PeriodicTask("peer-" + member.getName(), REDIAL_INTERVAL, this::dialAndServe);
  }

  public String id() {
    return id;
  }

  /** As far as this node has seen since it started. */
  public Duration downFor() {
    return connection != null ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - lastUpNanos);
  }

  /** Zero while it is down. */
  public Duration upFor() {
    return connection == null
        ? Duration.ZERO
        : Duration.ofNanos(System.nanoTime() - connectedNanos);
  }

  /** With the addresses that it last announced. */
  public Member member() {
    return member;
  }

  /** Whether it answers, which takes traffic in both directions. */
  public boolean isUp() {
    return connection().isPresent();
  }

  /** Another object after each reconnection, when the other side may have forgotten things. */
  public Optional<Connection> connection() {
    return Optional.ofNullable(connection).filter(open -> !open.closed().isDone());
  }

  /** Entries sent to it and not yet acknowledged, by all groups together. */
  public ByteBudget window() {
    return window;
  }

  public CompletableFuture<Frame> call(Frame.Builder call) {
    Connection open = connection;
    return open != null ? open.call(call) : CompletableFuture.failedFuture(down(id));
  }

  static IOException down(String memberId) {
    return new IOException(MemberIds.nameOf(memberId) + " is down");
  }

  public OptionalLong wallClockMs() {
    Connection open = connection;
    return open != null ? OptionalLong.of(open.wallClockMs()) : OptionalLong.empty();
  }

  /** A second connection, for a transfer that must not delay anything else. Blocks. */
  public Connection openBulk() throws IOException {
    Connection bulk =
        transport.connect(HostAndPort.fromString(member.getPeerAddress()), id, Hello.Purpose.BULK);
    Threads.start("peer-bulk", () -> transport.serve(bulk));
    return bulk;
  }

  /** From its own handshake. It may just have started, so it is dialled at once. */
  void announced(Member announced) {
    member = announced;
    heardFrom = true;
    dialler.wake();
  }

  /** Whether it has completed a handshake since this node started. */
  boolean wasHeardFrom() {
    return heardFrom;
  }

  /** Addresses from other sources count only until the member has announced its own. */
  void noteReported(Member reported) {
    if (!heardFrom) {
      member = reported.toBuilder().clearStanding().build();
    }
  }

  void start() {
    dialler.start();
  }

  private void dialAndServe() {
    if (!transport.mayConnectTo(id)) {
      return;
    }
    Connection open;
    try {
      open = transport.connect(nextAddress(), id, Hello.Purpose.RAFT);
    } catch (IOException e) {
      noteFailure(e);
      return;
    }
    failedAttempts = 0;
    lastRefusal = "";
    connectedNanos = System.nanoTime();
    connection = open;
    LOG.info("Node {} is up", member.getName());
    transport.changed().fire();
    transport.serve(open);
    lastUpNanos = System.nanoTime();
    connection = null;
    if (transport.mayConnectTo(id)) {
      LOG.warn("Node {} is down: {}", member.getName(), open.closed().join());
    }
    transport.changed().fire();
  }

  /** If every node has moved, only the seeds lead to them. */
  private HostAndPort nextAddress() {
    List<HostAndPort> seeds = transport.seeds();
    return isSeedLookup() || member.getPeerAddress().isEmpty()
        ? seeds.get(failedAttempts / ATTEMPTS_PER_SEED_LOOKUP % seeds.size())
        : HostAndPort.fromString(member.getPeerAddress());
  }

  private boolean isSeedLookup() {
    return failedAttempts % ATTEMPTS_PER_SEED_LOOKUP == ATTEMPTS_PER_SEED_LOOKUP - 1;
  }

  private void noteFailure(IOException failure) {
    String message = String.valueOf(failure.getMessage());
    // The first few refusals are those of a node that is still starting.
    boolean persistent = failedAttempts > ATTEMPTS_PER_SEED_LOOKUP && !isSeedLookup();
    if (failure instanceof RefusedException && persistent && !message.equals(lastRefusal)) {
      lastRefusal = message;
      LOG.warn("Cannot reach {} at {}: {}", id, member.getPeerAddress(), message);
    }
    failedAttempts = (failedAttempts + 1) & Integer.MAX_VALUE;
  }

  /** Call once its connections are closed. */
  void stop() {
    dialler.close();
  }
}
