package dev.lockstep.server.transport;

import com.google.common.net.HostAndPort;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.peer.Ping;
import dev.lockstep.internal.peer.SoleCopies;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.CommandLevels;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * This node's connections to the others. Each node dials each peer for its own calls, so that an
 * answer never queues behind the answering node's own entries.
 */
public final class PeerTransport implements AutoCloseable {
  static final int PINGS_PER_TIMEOUT = 8;

  /** Longer than any failure timeout need be: a node that has just started is slow to answer. */
  static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(3);

  private final NodeConfig config;
  private final Member self;
  private final String selfId;
  private final PeerRpc rpc = new PeerRpc(this);
  private final HelloExchange exchange;
  private final PeerAdmission admission;
  private final PeerListener listener;
  private final PeriodicTask watchdog;
  private final Map<Frame.BodyCase, Connection.Handler> handlers = new ConcurrentHashMap<>();
  private final Map<String, Peer> peers = new ConcurrentHashMap<>();
  private final OpenConnections connections;
  private final ChangeNotifier changed = new ChangeNotifier();
  private final CompletableFuture<Void> expelled = new CompletableFuture<>();
  private final CompletableFuture<String> duplicated = new CompletableFuture<>();
  private volatile Map<String, Standing> standings = Map.of();
  private volatile boolean awaitingPeers;
  private volatile long joinedNanos;
  private long lastKeepAliveNanos = System.nanoTime();
  private volatile boolean joined;
  private volatile boolean closed;

  /** Binds the port. Until {@link #join}, it only answers probes. */
  public PeerTransport(
      NodeConfig config, Member self, Network network, Optional<NodeTls> tls, InstantSource clock)
      throws IOException {
    this.config = config;
    this.self = self;
    selfId = MemberIds.of(self);
    connections = new OpenConnections(config.tuning().failureTimeout());
    admission = new PeerAdmission(self, config.seeds().size(), clock);
    exchange = new HelloExchange(this, admission, network, new TlsHandshaker(tls), connections);
    listener = new PeerListener(config.peerListen(), this::accept);
    Duration pingInterval = config.tuning().failureTimeout().dividedBy(PINGS_PER_TIMEOUT);
    watchdog = new PeriodicTask("peer-watchdog", pingInterval, this::keepAlive);
  }

  public void start() {
    listener.start();
    watchdog.start();
  }

  public Member self() {
    return self;
  }

  public String selfId() {
    return selfId;
  }

  public PeerRpc rpc() {
    return rpc;
  }

  /** For calls whose handler needs the connection. Others go to {@link PeerRpc#serve}. */
  public void handle(Frame.BodyCase kind, Connection.Handler handler) {
    handlers.put(kind, handler);
  }

  /** From now on the answers to probes name the cluster. The record must be durable. */
  public void belongTo(Founding founding) {
    admission.belongTo(founding);
    founding.getMembersList().forEach(this::discover);
  }

  /** Dials the members and takes their calls. The handlers must be in place. */
  public synchronized void join() {
    joinedNanos = System.nanoTime();
    joined = true;
    peers().forEach(Peer::start);
  }

  /** Before {@link #join}. */
  public void use(RollbackDetector detector) {
    admission.use(detector);
    awaitingPeers = !detector.isFirstRun();
  }

  /**
   * Whether a member has yet to report what it has seen of this node, which has just started and
   * may be on an older copy of its directory. One that is down is waited for only briefly.
   */
  public boolean isAwaitingPeers() {
    if (awaitingPeers
        && joined
        && (System.nanoTime() - joinedNanos > 2 * config.tuning().failureTimeout().toNanos()
            || peers().stream().allMatch(Peer::wasHeardFrom))) {
      awaitingPeers = false;
    }
    return awaitingPeers;
  }

  /** Answers a member whose files are damaged, and which asks what only they may hold. */
  public void answerSoleCopies(Function<String, Optional<SoleCopies>> answer) {
    exchange.answerSoleCopies(answer);
  }

  /**
   * Whether the member is down, and an operator has given it up or its node is up with a new disk.
   */
  public boolean isGivenUp(String memberId) {
    Standing standing = standings.getOrDefault(memberId, Standing.ACTIVE);
    String name = MemberIds.nameOf(memberId);
    return !isUp(memberId)
        && (upMembers().stream().anyMatch(other -> other.getName().equals(name))
            || admission.isRemoved(memberId)
            || (standing != Standing.ACTIVE && standing != Standing.ABSENT));
  }

  public boolean isDraining(String memberId) {
    return standings.get(memberId) == Standing.DRAINING;
  }

  /** Takes from the metadata where the members are, and which have been removed for good. */
  public void noteMembers(Collection<Member> recorded, Set<String> gone) {
    admission.noteRemoved(gone);
    admission.noteClusterLevel(
        recorded.stream().mapToInt(Member::getLevel).min().orElse(CommandLevels.FIRST));
    recorded.forEach(this::discover);
    standings = recorded.stream().collect(Collectors.toMap(MemberIds::of, Member::getStanding));
    connections.all().stream()
        .filter(open -> gone.contains(open.member()))
        .forEach(Connection::close);
    gone.forEach(id -> peer(id).ifPresent(Peer::stop));
    if (gone.contains(selfId)) {
      expelled.complete(null);
    }
  }

  /** Whether every member, and every node about to become one, knows commands of this level. */
  public boolean allKnow(int level) {
    return level == CommandLevels.FIRST
        || (admission.clusterLevel() >= level
            && peers().stream()
                .filter(Peer::isUp)
                .allMatch(peer -> peer.member().getLevel() >= level));
  }

  /** Completes when this node learns that it has been removed from its cluster. */
  public CompletableFuture<Void> expelled() {
    return expelled;
  }

  /** Completes, with the node that says so, when another one is running under this identity. */
  public CompletableFuture<String> duplicated() {
    return duplicated;
  }

  void discover(Member member) {
    if (!MemberIds.of(member).equals(selfId)) {
      expect(MemberIds.of(member)).noteReported(member);
    }
  }

  /** The one object for this member, even if nothing is known of it yet or it is gone. */
  public synchronized Peer expect(String memberId) {
    Peer peer = peers.get(memberId);
    if (peer == null) {
      long windowBytes = Math.min(32 << 20, config.tuning().memoryBudgetBytes() / 4);
      peer = new Peer(this, MemberIds.bare(memberId), windowBytes);
      peers.put(memberId, peer);
      if (joined && mayConnectTo(memberId)) {
        peer.start();
      }
    }
    return peer;
  }

  public Optional<Peer> peer(String memberId) {
    return Optional.ofNullable(peers.get(memberId));
  }

  /** The members, and any node of this cluster that is not one yet. */
  public List<Peer> peers() {
    // Asked for each entry.
    var current = new ArrayList<Peer>();
    for (Peer peer : peers.values()) {
      if (!admission.isRemoved(peer.id())) {
        current.add(peer);
      }
    }
    return current;
  }

  /** This node and the peers that are up. */
  public List<Member> upMembers() {
    return Stream.concat(Stream.of(self), peers().stream().filter(Peer::isUp).map(Peer::member))
        .toList();
  }

  /** Asks the others to give this node nothing to lead. */
  public void announceLeaving() {
    admission.noteLeaving();
    watchdog.wake();
  }

  public void announceWarmingUp(boolean warming) {
    admission.noteWarmingUp(warming);
  }

  public void announceDiskFull(boolean full) {
    admission.noteDiskFull(full);
    watchdog.wake();
  }

  /** The member's last ping; an empty one if it is down. */
  public Ping conditionOf(String memberId) {
    Peer peer = peers.get(memberId);
    if (peer != null) {
      return peer.connection().map(Connection::lastPing).orElse(Ping.getDefaultInstance());
    }
    return memberId.equals(selfId) ? admission.ping() : Ping.getDefaultInstance();
  }

  /** This node counts as up. */
  public boolean isUp(String memberId) {
    Peer peer = peers.get(memberId);
    return peer != null ? peer.isUp() : memberId.equals(selfId);
  }

  /** Fires when a peer comes up or goes down. */
  public ChangeNotifier changed() {
    return changed;
  }

  public void announceFiles(Hello.Files found) {
    admission.noteFiles(found);
  }

  /** Asks whoever is at the address who it is. Blocks. */
  public Hello probe(HostAndPort address) throws IOException {
    return exchange.probe(address);
  }

  Connection connect(HostAndPort address, String memberId, Hello.Purpose purpose)
      throws IOException {
    return exchange.connect(address, memberId, purpose);
  }

  private void accept(Socket socket) throws IOException {
    exchange.accept(socket, () -> listener.handshakeDone(socket)).ifPresent(this::serve);
  }

  boolean hasJoined() {
    return joined;
  }

  void serve(Connection connection) {
    if (!mayConnectTo(connection.member())) {
      connection.close();
    }
    connection.serve(this::dispatch);
  }

  private CompletableFuture<Frame.Builder> dispatch(Connection from, Frame call)
      throws IOException {
    Connection.Handler handler = handlers.get(call.getBodyCase());
    return handler == null ? rpc.answer(call) : handler.handle(from, call);
  }

  private void keepAlive() {
    Duration timeout = config.tuning().failureTimeout();
    long now = System.nanoTime();
    // If this process was itself paused, the silence was its own.
    boolean wasPaused = now - lastKeepAliveNanos > timeout.toNanos() / 2;
    lastKeepAliveNanos = now;
    for (Connection connection : connections.all()) {
      if (wasPaused) {
        connection.resetSilence();
      }
      connection.keepAlive(timeout, admission.ping());
    }
  }

  List<HostAndPort> seeds() {
    return config.seeds();
  }

  boolean mayConnectTo(String memberId) {
    return !closed && !admission.isRemoved(memberId);
  }

  @Override
  public void close() throws IOException {
    closed = true;
    listener.close();
    watchdog.close();
    connections.all().forEach(Connection::close);
    peers.values().forEach(Peer::stop);
  }
}
