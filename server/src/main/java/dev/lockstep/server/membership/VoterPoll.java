package dev.lockstep.server.membership;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import com.google.common.collect.Table;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Holdings;
import dev.lockstep.internal.peer.Holdings.Holding;
import dev.lockstep.internal.peer.HoldingsCall;
import dev.lockstep.internal.peer.ReadIndexCall;
import dev.lockstep.internal.state.Abstention;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.storage.journal.Abstentions;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds out, for each replica here that abstains, the most that it can have forgotten. Either of
 * two sources bounds that: all the other voters, or a leader that has a majority without this node.
 * After a power cut on every node the first applies, since those that abstain answer too.
 */
final class VoterPoll {
  private static final Logger LOG = LoggerFactory.getLogger(VoterPoll.class);

  private final Cluster cluster;
  private final Replicas replicas;
  private final PeerTransport transport;
  private final MembershipRpc rpc;
  private final Abstentions abstentions;
  private final String self;
  private CompletableFuture<?> catchingUp = CompletableFuture.completedFuture(null);
  private Set<String> lastAwaited = Set.of();
  private boolean wasAbstaining;

  VoterPoll(Cluster cluster, Replicas replicas, PeerTransport transport, MembershipRpc rpc) {
    this.cluster = cluster;
    this.replicas = replicas;
    this.transport = transport;
    this.rpc = rpc;
    abstentions = replicas.abstentions();
    self = MemberIds.of(transport.self());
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
      poll(generation);
      learnOfEveryGroup(generation);
    }
  }

  private void poll(long generation) {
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
    // In this order, so that a leader's log is read after its majority was confirmed.
    Map<Long, String> leaders = confirmedLeaders(abstaining);
    Table<Long, String, Holding> logs = askAll();
    var bounding = new ArrayList<CompletableFuture<?>>();
    var awaited = new TreeSet<String>();
    abstaining.forEach(
        (replica, abstention) -> {
          Map<String, Holding> answers = logs.row(replica.group());
          if (!answers.containsKey(self)) {
            return;
          }
          var bound = new LossBound(answers);
          boolean rolledBack = abstention.getCause() == Abstention.Cause.ROLLBACK;
          // A disk that is lost or given up will never answer. A torn round is no second failure,
          // and must not stop the group for good.
          Set<String> silent =
              Sets.filter(
                  bound.silentVoters(), voter -> rolledBack || !transport.isWrittenOff(voter));
          boolean lostForGood = rolledBack && bound.voters().equals(Set.of(self));
          if (answers.containsKey(leaders.getOrDefault(replica.group(), ""))
              || (silent.isEmpty() && !lostForGood)) {
            bounding.add(replica.boundLoss(bound.term(), bound.floor(), generation));
          } else {
            silent.stream().filter(voter -> !transport.isUp(voter)).forEach(awaited::add);
          }
        });
    if (!awaited.isEmpty() && !awaited.equals(lastAwaited)) {
      LOG.warn(
          "Replicas of this node may have forgotten what they acknowledged, and wait for {} before"
              + " they vote. 'lockstep cluster status' names them.",
          RaftGroup.names(List.copyOf(awaited)));
    }
    lastAwaited = awaited;
    awaitAll(bounding);
  }

  /** A replica without a floor accepts no leader, so that majority is one of other nodes. */
  private Map<Long, String> confirmedLeaders(Map<Replica, Abstention> abstaining) {
    Map<Long, String> confirmed = new ConcurrentHashMap<>();
    var calls = new ArrayList<CompletableFuture<?>>();
    abstaining.forEach(
        (replica, abstention) ->
            replicas
                .leaders()
                .of(replica.group())
                .filter(leader -> !abstention.hasFloor() && !leader.member().equals(self))
                .ifPresent(
                    leader -> {
                      var call = ReadIndexCall.newBuilder().setGroup(replica.group());
                      calls.add(
                          rpc.call(leader.member(), Frame.newBuilder().setReadIndex(call))
                              .thenRun(() -> confirmed.put(replica.group(), leader.member())));
                    }));
    awaitAll(calls);
    return confirmed;
  }

  private Table<Long, String, Holding> askAll() {
    Map<String, Holdings> answers = new ConcurrentHashMap<>(Map.of(self, replicas.holdings()));
    var calls = new ArrayList<CompletableFuture<?>>();
    for (Peer peer : transport.peers()) {
      calls.add(
          rpc.call(peer.id(), Frame.newBuilder().setHoldings(HoldingsCall.getDefaultInstance()))
              .thenAccept(answer -> answers.put(peer.id(), answer.getHoldingsAnswer())));
    }
    awaitAll(calls);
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

  /** What has failed is tried again in the next pass. */
  private static void awaitAll(List<CompletableFuture<?>> calls) {
    calls.forEach(call -> call.handle((answer, failure) -> failure).join());
  }
}
