package org.apache.ratis.server.impl;

import dev.lockstep.server.runtime.concurrent.Futures;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.impl.DivisionHost.Vote;
import org.apache.ratis.server.impl.LeaderElection.ConfAndTerm;
import org.apache.ratis.server.impl.LeaderElection.Phase;
import org.apache.ratis.server.protocol.TermIndex;
import org.jspecify.annotations.NullMarked;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One candidacy: a round of pre-votes and one of votes, for which Ratis would start five threads.
 * Every step holds the division's lock, under which any change of role ends the election.
 */
@NullMarked
final class ThreadlessElection {
  private static final Logger LOG = LoggerFactory.getLogger(ThreadlessElection.class);

  private final ThreadlessServer server;
  private final CompletableFuture<Void> ended = new CompletableFuture<>();
  private volatile @Nullable Round current;

  ThreadlessElection(ThreadlessServer server) {
    this.server = server;
  }

  void start(boolean skipPreVote) {
    step(() -> begin(skipPreVote ? Phase.ELECTION : Phase.PRE_VOTE));
  }

  void end() {
    current = null;
    ended.complete(null);
  }

  CompletableFuture<Void> ended() {
    return ended;
  }

  private void begin(Phase phase) throws IOException {
    if (!server.getRaftConf().containsInConf(server.getId())) {
      concede(0);
      return;
    }
    // For an election, this raises the term and stores the candidate's own vote.
    var round = new Round(phase, server.getState().initElection(phase));
    current = round;
    TermIndex lastEntry = server.getState().getLastEntry();
    for (RaftPeer voter : round.voters) {
      Futures.onDone(
          server.host().requestVote(voter.getId(), round.term, lastEntry, phase == Phase.PRE_VOTE),
          (vote, failure) -> answered(round, voter.getId(), failure == null ? vote : null));
    }
    decide(round);
  }

  private void answered(Round round, RaftPeerId voter, @Nullable Vote vote) {
    if (current == round) {
      server.host().blockingPool().execute(() -> step(() -> count(round, voter, vote)));
    }
  }

  private void count(Round round, RaftPeerId voter, @Nullable Vote vote) throws IOException {
    if (current != round) {
      return;
    }
    if (vote != null && vote.term() > round.term) {
      concede(vote.term());
    } else {
      (vote != null && vote.granted() ? round.granted : round.withheld).add(voter);
      decide(round);
    }
  }

  private void decide(Round round) throws IOException {
    if (server.getState().getCurrentTerm() != round.term) {
      concede(0);
    } else if (round.isWon() && round.phase == Phase.PRE_VOTE) {
      begin(Phase.ELECTION);
    } else if (round.isWon()) {
      server.changeToLeader();
    } else if (round.isLost()) {
      concede(0);
    }
  }

  private void concede(long leastTerm) throws IOException {
    var unused = server.changeToFollowerAndPersistMetadata(leastTerm, false, "not elected");
  }

  private void step(Step step) {
    try {
      synchronized (server) {
        if (!ended.isDone() && server.getInfo().isAlive()) {
          step.take();
        }
      }
    } catch (IOException | RuntimeException e) {
      // Its term may be ahead of what is stored, so it must answer nobody.
      LOG.error("The election of {} failed", server.getMemberId(), e);
      server.host().stepDownPool().execute(server::close);
    }
  }

  private interface Step {
    void take() throws IOException;
  }

  private final class Round {
    final Phase phase;
    final long term;
    final RaftConfigurationImpl configuration;
    final Collection<RaftPeer> voters;
    final List<RaftPeerId> granted = new ArrayList<>();
    final List<RaftPeerId> withheld = new ArrayList<>();

    Round(Phase phase, ConfAndTerm begun) {
      this.phase = phase;
      term = begun.getTerm();
      configuration = begun.getConf();
      voters = configuration.getOtherPeers(server.getId());
    }

    boolean isWon() {
      return configuration.hasMajority(granted, server.getId());
    }

    boolean isLost() {
      List<RaftPeerId> possible =
          voters.stream().map(RaftPeer::getId).filter(id -> !withheld.contains(id)).toList();
      return !configuration.hasMajority(possible, server.getId());
    }
  }
}
