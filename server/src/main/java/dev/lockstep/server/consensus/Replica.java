package dev.lockstep.server.consensus;

import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Progress;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.LogPosition;
import dev.lockstep.server.storage.journal.Vote;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.ratis.RaftConfigurations;
import dev.lockstep.statemachine.ratis.RatisStateMachine;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.DamagedStateException;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.server.DivisionInfo;
import org.apache.ratis.server.RaftConfiguration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This node's member of one Raft group. Installing a snapshot closes it and opens another. */
public final class Replica {
  private static final Logger LOG = LoggerFactory.getLogger(Replica.class);

  private record KnownVoters(RaftConfiguration configuration, Voters voters) {}

  private final GroupSpec spec;
  private final ReplicaContext host;
  private final ReplicaState state;
  private final GroupLog log;
  private final RatisInternals ratis;
  private final DivisionInfo info;
  private final ElectionTimer electionTimer;
  private final VoteGuard guard;
  private final RaftInbox inbox;
  private final Leadership leadership;
  private final Proposer proposer;
  private final Reconfiguration reconfiguration;
  private final ChangeNotifier changed = new ChangeNotifier();
  private final AtomicLong replicatedIndex = new AtomicLong();
  private final AtomicBoolean closed = new AtomicBoolean();
  private final CompletableFuture<Void> stopped = new CompletableFuture<>();
  private volatile @Nullable KnownVoters knownVoters;
  private long claimedTerm;

  Replica(GroupSpec spec, ReplicaState state, ReplicaContext host) {
    this.spec = spec;
    this.host = host;
    this.state = state;
    log = host.journal().log(spec.group());
    var group =
        RaftGroup.valueOf(
            RatisMessages.groupId(spec.group()),
            spec.placement().stream().map(RaftConfigurations::peer).toList());
    var stateMachine = new RatisStateMachine(state, host.journal().entries(), new Applier());
    ratis = new RatisInternals(host.server(), group, stateMachine);
    info = ratis.division().getInfo();
    electionTimer = new ElectionTimer(host, spec);
    guard = new VoteGuard(spec.group(), log, host.journal().abstentions(), host.transport());
    inbox = new RaftInbox(this, host, ratis, log, electionTimer);
    leadership = new Leadership(this, host, ratis, log);
    proposer = new Proposer(this, host, ratis);
    reconfiguration = new Reconfiguration(this, host, ratis);
  }

  /** Resumes from the state, which must be durable. */
  void start() throws IOException {
    Progress progress = state.progress();
    if (log.base().index() > progress.getIndex()) {
      throw new DamageException(
          "the state of %s ends at entry %s, but its log was purged up to %s."
              .formatted(spec.name(), progress.getIndex(), log.base().index()));
    }
    if (log.termAt(progress.getIndex()) != progress.getTerm()) {
      // The state came from a snapshot, and this log does not lead up to it.
      log.restartAt(LogPosition.of(progress)).join();
    }
    if (progress.getIndex() > 0 && log.vote().term() < progress.getTerm()) {
      // A snapshot can come from a later term than the call that prompted it. An earlier leader
      // must not be told that this replica follows it and has committed so far.
      log.saveVote(new Vote(progress.getTerm(), "")).join();
    }
    if (progress.hasMembership()) {
      ratis.addConfiguration(
          RatisMessages.configuration(
              progress.getTerm(), progress.getMembershipIndex(), progress.getMembership()));
    }
    var raftLog =
        new JournalRaftLog(
            ratis.division().getMemberId(),
            log,
            progress.getIndex(),
            host.server().getProperties(),
            ratis::notifyFlushed,
            ratis::notifyTruncated,
            ratis::addConfiguration,
            reconfiguration::keepJoint);
    raftLog.open(progress.getIndex(), ratis::addConfiguration);
    ratis.start(raftLog);
  }

  public long group() {
    return spec.group();
  }

  public GroupSpec spec() {
    return spec;
  }

  public ReplicaState state() {
    return state;
  }

  /** Empty for the metadata. */
  public Optional<PartitionLog> partitionLog() {
    return state instanceof PartitionLog partition ? Optional.of(partition) : Optional.empty();
  }

  /** This node's member id. */
  public String member() {
    return host.self();
  }

  public GroupLog log() {
    return log;
  }

  public Proposer proposer() {
    return proposer;
  }

  public Leadership leadership() {
    return leadership;
  }

  public Reconfiguration reconfiguration() {
    return reconfiguration;
  }

  public long term() {
    return info.getCurrentTerm();
  }

  public long appliedIndex() {
    return state.progress().getIndex();
  }

  /** How far every voter is known to have the log. */
  public long replicatedIndex() {
    return replicatedIndex.get();
  }

  public boolean isClosed() {
    return closed.get();
  }

  /** Fires when an entry is applied, when leadership is won or lost, and on closing. */
  public ChangeNotifier changed() {
    return changed;
  }

  /** Completes with whether the entry was applied in time. */
  public CompletableFuture<Boolean> awaitApplied(long index, Duration timeout) {
    return changed
        .await(() -> appliedIndex() >= index || isClosed(), timeout)
        .thenApply(settled -> appliedIndex() >= index);
  }

  /** The latest in its log, committed or not. */
  public Membership membership() {
    Voters latest = voters();
    return Membership.newBuilder()
        .addAllVoters(latest.current())
        .addAllOldVoters(latest.old())
        .build();
  }

  /**
   * For a replica that abstains: nobody has reached a later term, and a log that reaches the floor
   * has all that was committed.
   */
  public CompletableFuture<?> boundLoss(long term, LogPosition floor, long generation) {
    return (guard.mayFollow() ? CompletableFuture.completedFuture(null) : inbox.forgoVote(term))
        .thenRun(
            () -> {
              guard.abstentions().lowerFloor(group(), floor, generation);
              host.review().run();
            });
  }

  VoteGuard guard() {
    return guard;
  }

  RaftInbox inbox() {
    return inbox;
  }

  Voters voters() {
    RaftConfiguration configuration = ratis.division().getRaftConf();
    KnownVoters known = knownVoters;
    if (known == null || known.configuration() != configuration) {
      known = new KnownVoters(configuration, Voters.of(configuration));
      knownVoters = known;
    }
    return known.voters();
  }

  void noteReplicated(long index) {
    replicatedIndex.accumulateAndGet(index, Math::max);
  }

  boolean hasLeader() {
    return info.isLeader() || otherLeader().isPresent();
  }

  boolean hasLeaderOtherThan(String member) {
    return info.isLeader() || otherLeader().filter(leader -> !leader.equals(member)).isPresent();
  }

  private Optional<String> otherLeader() {
    return host.leaders()
        .of(group())
        .filter(claim -> claim.term() >= term() && !claim.member().equals(host.self()))
        .map(LeaderTable.Leader::member);
  }

  boolean isCandidate() {
    return info.isCandidate() && !isClosed();
  }

  /** Does what Ratis's timers would. Never blocks. Returns whether it stood for election. */
  synchronized boolean review(long now, boolean hasRoom) {
    if (!info.isAlive()) {
      fail(new IllegalStateException("Ratis closed the group; the cause is logged above"));
    }
    if (isClosed()) {
      return false;
    }
    guard.review();
    long term = leadership.term();
    claim(term);
    proposer.review();
    if (term != 0) {
      electionTimer.leaderIsKnown(now);
      lead(term, now);
    } else if (!mayStand()) {
      ratis.putOffElection();
      electionTimer.suspend();
    } else if (hasLeader()) {
      electionTimer.leaderIsKnown(now);
    } else if (!canCommit()) {
      electionTimer.suspend();
    } else if (electionTimer.isDue(now) && hasRoom && info.isFollower()) {
      electionTimer.stood(now);
      inbox.standForElection();
      return true;
    }
    return false;
  }

  private void lead(long term, long now) {
    // Ratis checks its majority only when idle, so a trickle of writes would keep it leading.
    if (!canCommit() || reconfiguration.isStuck(term, now)) {
      leadership.stepDown();
    }
    leadership.review(now);
    long index = Math.min(leadership.replicatedIndex(), appliedIndex());
    if (leadership.isReady() && leadership.term() == term) {
      noteReplicated(index);
    }
  }

  /** Ratis would close a replica that stood for election outside its own configuration. */
  boolean mayStand() {
    return voters().current().contains(host.self()) && guard.mayLead();
  }

  private boolean canCommit() {
    return guard.mayLead() && voters().hasMajority(host.transport()::isUp) && !host.isDiskStuck();
  }

  private synchronized void claim(long term) {
    if (term != claimedTerm) {
      claimedTerm = term;
      host.observer().leads(group(), term);
      host.leaders().claim(group(), term);
      changed.fire();
    }
  }

  /** Stops this replica alone, and keeps its data. */
  void fail(RuntimeException cause) {
    if (cause instanceof DamagedStateException damage && !isClosed()) {
      host.health().report(group(), damage);
    }
    if (closed.compareAndSet(false, true)) {
      LOG.error("The replica of {} has stopped: {}", spec.name(), cause.getMessage());
      // Not on the pool: stopping waits for it, and a broken store fails every replica at once.
      Threads.start("replica-stop", this::stop);
    }
  }

  /** Blocks until nothing more is applied or written. */
  void close() {
    if (closed.compareAndSet(false, true)) {
      stop();
    }
    stopped.join();
  }

  private void stop() {
    try {
      inbox.close();
      ratis.close();
      claim(0);
      proposer.review();
      changed.fire();
    } finally {
      stopped.complete(null);
    }
  }

  private final class Applier implements RatisStateMachine.Host {
    @Override
    public Payload entry(long index) {
      return log.take(index);
    }

    @Override
    public void applied(long index) {
      host.observer().applied(group(), state.progress().getTerm(), index);
      changed.fire();
      if (state.progress().getMembershipIndex() == index) {
        // A new leader's first entry: it is now ready for what was waiting.
        host.review().run();
      }
    }

    @Override
    public void damaged(DamagedStateException damage) {
      fail(damage);
    }

    @Override
    public void leaderChanged() {
      host.review().run();
    }
  }
}
