package dev.lockstep.server.membership;

import com.google.common.cache.CacheBuilder;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.ReadyCall;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.transport.PeerTransport;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes a group that this node leads one safe step towards the voters that it should have. */
final class VoterChanger {
  private static final Logger LOG = LoggerFactory.getLogger(VoterChanger.class);
  private static final Duration READY_TIMEOUT = Duration.ofSeconds(5);

  /** How long a leader that is leaving waits for a successor that has applied its log. */
  private static final Duration SUCCESSOR_WAIT = Duration.ofSeconds(30);

  private final Cluster cluster;
  private final PeerTransport transport;
  private final SuccessorCheck successors;

  /** By group, since when none has. An entry that is no longer asked for lapses. */
  private final Map<Long, Long> waitingSinceNanos =
      CacheBuilder.newBuilder()
          .expireAfterAccess(SUCCESSOR_WAIT.multipliedBy(10))
          .<Long, Long>build()
          .asMap();

  VoterChanger(Cluster cluster, PeerTransport transport, SuccessorCheck successors) {
    this.cluster = cluster;
    this.transport = transport;
    this.successors = successors;
  }

  /** Answers {@link #isReady} for this node. */
  CompletableFuture<Frame.Builder> answerReady(Frame call) throws IOException {
    if (!cluster.isReadyToVote(call.getReady().getGroup(), call.getReady().getEpoch())) {
      throw new IOException("The replica is not ready");
    }
    return CompletableFuture.completedFuture(Frame.newBuilder());
  }

  /** Whether the member has a replica that can become a voter. Blocks. */
  boolean isReady(String member, long group, long epoch) {
    var call = Frame.newBuilder().setReady(ReadyCall.newBuilder().setGroup(group).setEpoch(epoch));
    return transport
        .rpc()
        .call(member, call, READY_TIMEOUT)
        .handle((answer, failure) -> failure == null)
        .join();
  }

  /**
   * One change swaps a voter for another. Adding first would raise the quorum, and removing first
   * would lower the number of copies.
   *
   * @param voters as settled in that term
   */
  void step(Replica leader, long term, List<String> voters, List<String> target, long epoch) {
    var available = new HashSet<>(leader.leadership().followersInSync());
    available.removeIf(member -> transport.conditionOf(member).getLeaving());
    List<String> candidates =
        target.stream().filter(available::contains).filter(voters::contains).toList();
    for (String member : target) {
      if (!voters.contains(member)) {
        if (!isReady(member, leader.group(), epoch)) {
          return;
        }
        available.add(member);
      }
    }
    available.add(leader.member());

    List<String> next = target;
    if (!target.contains(leader.member())) {
      if (!candidates.isEmpty()) {
        handOver(leader, candidates);
        return;
      }
      // Its only successor is the newcomer, which must vote before it can lead.
      next = Stream.concat(voters.stream(), target.stream()).distinct().toList();
    }
    if (!Set.copyOf(next).equals(Set.copyOf(voters))
        && RaftGroup.hasQuorum(next, available::contains)) {
      LOG.info("The voters of {} change from {} to {}", leader.spec().name(), voters, next);
      var unused = leader.reconfiguration().change(term, voters, next);
    }
  }

  /** A follower that never keeps up must not hold the move for ever. */
  private void handOver(Replica leader, List<String> candidates) {
    Optional<String> ready = successors.firstReady(candidates, leader).join();
    long now = System.nanoTime();
    if (ready.isPresent()
        || now - waitingSinceNanos.computeIfAbsent(leader.group(), first -> now)
            > SUCCESSOR_WAIT.toNanos()) {
      waitingSinceNanos.remove(leader.group());
      leader.leadership().transferTo(ready.orElse(candidates.get(0))).join();
    }
  }
}
