package dev.lockstep.server.membership;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import com.google.common.collect.Table;
import dev.lockstep.internal.peer.Holdings;
import dev.lockstep.internal.peer.Holdings.Holding;
import dev.lockstep.internal.state.Abstention;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.LeaderClient;
import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.storage.journal.Abstentions;
import dev.lockstep.server.transport.Answers;
import dev.lockstep.server.transport.PeerTransport;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds out, for each replica here that abstains, the most that it can have forgotten. Either of
 * two sources bounds that: all the other voters, or a leader that has a quorum without this node.
 * After a power cut on every node the first applies, since those that abstain answer too.
 */
final class AbstentionResolver {
  private static final Logger LOG = LoggerFactory.getLogger(AbstentionResolver.class);
  private static final Duration LEADER_TIMEOUT = Duration.ofSeconds(5);

  private final Cluster cluster;
  private final Replicas replicas;
  private final PeerTransport transport;

  private final Abstentions abstentions;
  private final String self;
  private CompletableFuture<?> catchingUp = CompletableFuture.completedFuture(null);
  private Set<String> lastAwaited = Set.of();
  private boolean wasAbstaining;

  AbstentionResolver(Cluster cluster, Replicas replicas, PeerTransport transport) {
    this.cluster = cluster;
    this.replicas = replicas;
    this.transport = transport;

    abstentions = replicas.abstentions();
    self = transport.selfId();
  }

  void review() throws IOException {
    abstentions.save();
    if (abstentions.isEmpty()) {
      if (wasAbstaining) {
        LOG.info("Every replica of this node has caught up, and votes again");
      }
      wasAbstaining = false;
    } else if (!transport.isAwaitingPeers()) {
      wasAbstaining = true;
      long generation = abstentions.generation();
      boundLosses(generation);
      learnOfEveryGroup(generation);
    }
  }

  private void boundLosses(long generation) {
    Map<Replica, Abstention> abstaining = new HashMap<>();
    for (Replica replica : replicas.all()) {
      abstentions
          .of(replica.group())
          .filter(abstention -> !replica.isClosed())
          .ifPresent(abstention -> abstaining.put(replica, abstention));
    }
    if (abstaining.isEmpty()) {
      return;
    }
    // In this order, so that a leader's log is read after its quorum was confirmed.
    Map<Long, String> leaders = confirmedLeaders(abstaining);
    Table<Long, String, Holding> logs = collectLogs();
    var pending = new ArrayList<CompletableFuture<?>>();
    var awaited = new TreeSet<String>();
    abstaining.forEach(
        (replica, abstention) -> {
          Map<String, Holding> answers = logs.row(replica.group());
          if (!answers.containsKey(self)) {
            return;
          }
          var bound = new LossBound(answers);
          boolean rolledBack = abstention.getCause() == Abstention.Cause.ROLLBACK;
          // A disk that is lost or given up will never answer. A torn sync batch is no second
          // failure, and must not stop the group for good.
          Set<String> silent =
              Sets.filter(bound.silentVoters(), voter -> rolledBack || !transport.isGivenUp(voter));
          boolean lostForGood = rolledBack && bound.voters().equals(Set.of(self));
          if (answers.containsKey(leaders.getOrDefault(replica.group(), ""))
              || (silent.isEmpty() && !lostForGood)) {
            pending.add(replica.boundLoss(bound.term(), bound.floor(), generation));
          } else {
            silent.stream().filter(voter -> !transport.isUp(voter)).forEach(awaited::add);
          }
        });
    if (!awaited.isEmpty() && !awaited.equals(lastAwaited)) {
      LOG.warn(
          "Replicas of this node may have forgotten what they acknowledged, and wait for {} before"
              + " they vote. 'lockstep cluster status' names them.",
          RaftGroup.names(awaited));
    }
    lastAwaited = awaited;
    // What has failed is tried again in the next pass.
    pending.forEach(call -> call.handle((done, failure) -> failure).join());
  }

  /** A replica without a floor accepts no leader, so that quorum is one of other nodes. */
  private Map<Long, String> confirmedLeaders(Map<Replica, Abstention> abstaining) {
    var calls = new HashMap<Long, CompletableFuture<String>>();
    for (var entry : abstaining.entrySet()) {
      long group = entry.getKey().group();
      replicas
          .leaders()
          .of(group)
          .filter(leader -> !entry.getValue().hasFloor() && !leader.member().equals(self))
          .ifPresent(leader -> calls.put(group, confirm(group, leader.member())));
    }
    return new Answers<>(calls).successful().join();
  }

  private CompletableFuture<String> confirm(long group, String leader) {
    return LeaderClient.readIndexAt(transport.rpc(), leader, group, LEADER_TIMEOUT)
        .thenApply(index -> leader);
  }

  private Table<Long, String, Holding> collectLogs() {
    Map<String, Holdings> answers =
        UncleanRecovery.askForHoldings(transport.rpc()).successful().join();
    Table<Long, String, Holding> logs = HashBasedTable.create();
    answers.forEach(
        (member, all) ->
            Iterables.concat(all.getHoldingsList(), all.getClosedList())
                .forEach(one -> logs.put(one.getGroup(), member, one)));
    return logs;
  }

  /** Until the metadata here is current, it may leave out groups in which this node has voted. */
  private void learnOfEveryGroup(long generation) {
    if (abstentions.coversNewGroups()
        && abstentions.of(cluster.metadataCache().id()).isEmpty()
        && catchingUp.isDone()) {
      catchingUp =
          cluster
              .hasJoined()
              .thenAccept(
                  current -> {
                    if (current) {
                      abstentions.limitTo(replicas.groups(), generation);
                    }
                  });
    }
  }
}
