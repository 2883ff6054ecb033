package dev.lockstep.server.consensus;

import dev.lockstep.internal.peer.Claims;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.transport.Connection;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.server.transport.PeerTransport;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Who leads each group of the cluster. Every node tells the others what it leads, and its claims
 * last as long as the connection: so one ping stands for the heartbeats of all its groups.
 *
 * <p>This decides only where to go and when to campaign. Safety never rests on it.
 */
public final class LeaderTable {
  private static final Logger LOG = LoggerFactory.getLogger(LeaderTable.class);
  private static final Duration WAVE_GAP = Duration.ofMillis(250);

  /** A member's claim to a group. */
  public record Leader(String member, long term) {}

  private final String self;
  private final PeerTransport transport;
  private final Map<Long, Leader> own = new ConcurrentHashMap<>();
  private final Map<Connection, Map<Long, Leader>> claimsByPeer = new ConcurrentHashMap<>();
  private final ChangeNotifier changed = new ChangeNotifier();
  private final ChangeNotifier elected = new ChangeNotifier();

  private final Map<Long, Long> unannounced = new HashMap<>();
  private final Set<Connection> informed = new HashSet<>();
  private final Map<String, Long> lastWinNanos = new ConcurrentHashMap<>();
  private volatile LongConsumer onClaimChange = group -> {};
  private int loggedCount;
  private long lastNewsNanos = System.nanoTime();

  public LeaderTable(String self, PeerTransport transport) {
    this.self = self;
    this.transport = transport;
    transport.handle(Frame.BodyCase.CLAIMS, this::onClaims);
    transport.changed().listen(changed::fire);
  }

  /** The claim with the highest term. */
  public Optional<Leader> of(long group) {
    Long key = group;
    Leader best = own.get(key);
    for (Map<Long, Leader> claims : claimsByPeer.values()) {
      Leader claim = claims.get(key);
      if (claim != null && (best == null || claim.term() > best.term())) {
        best = claim;
      }
    }
    return Optional.ofNullable(best);
  }

  /** Fires when a claim changes, and when a peer comes up or goes down. */
  public ChangeNotifier changed() {
    return changed;
  }

  /** The listener is told of each group whose claim another node has made, withdrawn or lost. */
  public void whenClaimChanges(LongConsumer listener) {
    onClaimChange = listener;
  }

  /** How long ago the member last claimed a group. */
  public long nanosSinceWin(String member, long now) {
    Long last = lastWinNanos.get(member);
    return last == null ? Long.MAX_VALUE : now - last;
  }

  /** Fires once for each term in which one of this node's replicas comes to lead. */
  public ChangeNotifier elected() {
    return elected;
  }

  /** Term 0 withdraws the claim. The others hear of it at the next {@link #announce}. */
  public synchronized void claim(long group, long term) {
    update(own, group, self, term);
    unannounced.put(group, term);
    if (term != 0) {
      elected.fire();
    }
  }

  public void announce() {
    if (sendToPeers()) {
      changed.fire();
    }
  }

  private synchronized boolean sendToPeers() {
    informed.removeIf(connection -> connection.closed().isDone());
    for (Peer peer : transport.peers()) {
      peer.connection().ifPresent(this::tell);
    }
    boolean news = !unannounced.isEmpty();
    // One line for a whole wave of elections, not one for each.
    if (news) {
      lastNewsNanos = System.nanoTime();
    } else if (own.size() != loggedCount
        && System.nanoTime() - lastNewsNanos > WAVE_GAP.toNanos()) {
      LOG.info("This node now leads {} Raft groups; it led {}", own.size(), loggedCount);
      loggedCount = own.size();
    }
    unannounced.clear();
    return news;
  }

  private void tell(Connection connection) {
    if (informed.add(connection)) {
      Claims.Builder all = Claims.newBuilder();
      own.forEach((group, claim) -> all.putTerms(group, claim.term()));
      connection.tell(Frame.newBuilder().setClaims(all));
    } else if (!unannounced.isEmpty()) {
      connection.tell(Frame.newBuilder().setClaims(Claims.newBuilder().putAllTerms(unannounced)));
    }
  }

  private CompletableFuture<Frame.Builder> onClaims(Connection from, Frame frame) {
    Map<Long, Leader> claims = claimsByPeer.get(from);
    if (claims == null) {
      claims = new ConcurrentHashMap<>();
      claimsByPeer.put(from, claims);
      Futures.onDone(
          from.closed(),
          (reason, failure) -> {
            Objects.requireNonNull(claimsByPeer.remove(from))
                .keySet()
                .forEach(onClaimChange::accept);
            changed.fire();
          });
    }
    for (Map.Entry<Long, Long> claim : frame.getClaims().getTermsMap().entrySet()) {
      update(claims, claim.getKey(), from.member(), claim.getValue());
      if (claim.getValue() != 0) {
        lastWinNanos.put(from.member(), System.nanoTime());
      }
      onClaimChange.accept(claim.getKey());
    }
    changed.fire();
    return CompletableFuture.completedFuture(Frame.newBuilder());
  }

  private static void update(Map<Long, Leader> claims, long group, String member, long term) {
    if (term == 0) {
      claims.remove(group);
    } else {
      claims.put(group, new Leader(member, term));
    }
  }
}
