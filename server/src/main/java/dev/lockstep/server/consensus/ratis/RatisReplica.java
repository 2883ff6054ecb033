package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Progress;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.consensus.GroupSpec;
import dev.lockstep.server.consensus.LeaderTable;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.Voters;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.LogPosition;
import dev.lockstep.server.storage.journal.Vote;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.DamagedStateException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.server.DivisionInfo;
import org.apache.ratis.server.RaftConfiguration;
import org.apache.ratis.server.impl.RatisInternals;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A {@link Replica} as one Ratis division. */
final class RatisReplica implements Replica {
  private static final Logger LOG = LoggerFactory.getLogger(RatisReplica.class);

  private record CachedVoters(RaftConfiguration configuration, Voters voters) {}

  private final GroupSpec spec;
  private final ReplicaContext context;
  private final ReplicaState state;
  private final GroupLog log;
  private final JournalRaftLog raftLog;
  private final RatisStateMachine stateMachine;
  private final RatisInternals ratis;
  private final DivisionInfo info;
  private final ElectionTimer electionTimer;
  private final VoteGuard guard;
  private final RaftInbox inbox;
  private final RatisLeadership leadership;
  private final RatisProposer proposer;
  private final RatisReconfiguration reconfiguration;
  private final ChangeNotifier changed = new ChangeNotifier();
  private final AtomicLong replicatedIndex = new AtomicLong();
  private final AtomicBoolean closed = new AtomicBoolean();
  private final CompletableFuture<Void> stopped = new CompletableFuture<>();
  private volatile @Nullable CachedVoters cachedVoters;
  private volatile boolean started;
  private volatile boolean campaigning;
  private long claimedTerm;

  RatisReplica(GroupSpec spec, ReplicaState state, ReplicaContext context) throws IOException {
    this.spec = spec;
    this.context = context;
    this.state = state;
    log = context.journal().log(spec.group());
    var group =
        RaftGroup.valueOf(
            RatisMessages.groupId(spec.group()),
            spec.placement().stream().map(RaftConfigurations::peer).toList());
    stateMachine = new RatisStateMachine(state, log, context.journal().entries(), new Applier());
    ratis =
        new RatisInternals(context.server(), group, stateMachine, new ReplicaHost(this, context));
    info = ratis.division().getInfo();
    electionTimer = new ElectionTimer(context, spec);
    guard = new VoteGuard(spec.group(), log, context.journal().abstentions(), context.transport());
    inbox = new RaftInbox(this, context, ratis, log, electionTimer);
    leadership = new RatisLeadership(this, context, ratis, log);
    proposer = new RatisProposer(this, context, ratis);
    reconfiguration = new RatisReconfiguration(this, context, ratis);
    raftLog =
        new JournalRaftLog(
            ratis.division().getMemberId(),
            log,
            state.progress().getIndex(),
            context.server().getProperties(),
            ratis::notifyFlushed,
            ratis::notifyTruncated,
            ratis::addConfiguration,
            reconfiguration::keepJoint);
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
    raftLog.open(progress.getIndex(), ratis::addConfiguration);
    ratis.start(raftLog);
  }

  @Override
  public GroupSpec spec() {
    return spec;
  }

  @Override
  public ReplicaState state() {
    return state;
  }

  @Override
  public String member() {
    return context.self();
  }

  @Override
  public GroupLog log() {
    return log;
  }

  @Override
  public RatisProposer proposer() {
    return proposer;
  }

  @Override
  public RatisLeadership leadership() {
    return leadership;
  }

  @Override
  public RatisReconfiguration reconfiguration() {
    return reconfiguration;
  }

  @Override
  public long term() {
    return info.getCurrentTerm();
  }

  @Override
  public long replicatedIndex() {
    return replicatedIndex.get();
  }

  @Override
  public boolean isClosed() {
    return closed.get();
  }

  @Override
  public ChangeNotifier changed() {
    return changed;
  }

  @Override
  public CompletableFuture<Boolean> awaitApplied(long index, Duration timeout) {
    ratis.applyCommitted();
    return Replica.super.awaitApplied(index, timeout);
  }

  @Override
  public Membership membership() {
    Voters latest = voters();
    return Membership.newBuilder()
        .addAllVoters(latest.current())
        .addAllOldVoters(latest.old())
        .build();
  }

  @Override
  public CompletableFuture<?> boundLoss(long term, LogPosition floor, long generation) {
    return (guard.mayFollow() ? CompletableFuture.completedFuture(null) : inbox.skipVote(term))
        .thenRun(
            () -> {
              guard.abstentions().lowerFloor(group(), floor, generation);
              reviewNow();
            });
  }

  @Override
  public Optional<ReplicaHealth.Trouble> abstention() {
    return guard.explain(voters());
  }

  VoteGuard guard() {
    return guard;
  }

  /** Call once the engine has it, since an election looks it up there. */
  void beginReviews() {
    started = true;
    reviewNow();
  }

  JournalRaftLog raftLog() {
    return raftLog;
  }

  RatisStateMachine stateMachine() {
    return stateMachine;
  }

  RaftInbox inbox() {
    return inbox;
  }

  Voters voters() {
    RaftConfiguration configuration = ratis.division().getRaftConf();
    CachedVoters known = cachedVoters;
    if (known == null || known.configuration() != configuration) {
      known = new CachedVoters(configuration, RaftConfigurations.voters(configuration));
      cachedVoters = known;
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
    return context
        .leaders()
        .of(group())
        .filter(claim -> claim.term() >= term() && !claim.member().equals(context.self()))
        .map(LeaderTable.Leader::member);
  }

  void reviewNow() {
    context.reviews().reviewNow(this);
  }

  void reviewSoon() {
    context.reviews().reviewSoon(this);
  }

  /** Does what Ratis's timers would. Never blocks. */
  synchronized NextReview review(long now) {
    if (!started) {
      return NextReview.IDLE;
    }
    if (!info.isAlive()) {
      fail(new IllegalStateException("Ratis closed the group; the cause is logged above"));
    }
    if (isClosed()) {
      // Stopping may hang with the disk. Neither the next leader nor a write should wait for it.
      claim(0);
      return proposer.review(now);
    }
    ratis.applyCommitted();
    guard.review();
    long term = leadership.term();
    claim(term);
    NextReview next = term != 0 ? lead(term, now) : follow(now);
    return next.orSooner(proposer.review(now));
  }

  private NextReview lead(long term, long now) {
    electionTimer.leaderIsKnown(now);
    boolean mayStay = canCommit() && !reconfiguration.isStuck(term, now);
    if (!mayStay) {
      leadership.stepDown();
    }
    NextReview next = leadership.review(now);
    long index = Math.min(leadership.replicatedIndex(), appliedIndex());
    if (leadership.isReady() && leadership.term() == term) {
      noteReplicated(index);
    }
    return mayStay && !reconfiguration.isUnderWay(term) ? next : NextReview.NEXT_TICK;
  }

  private NextReview follow(long now) {
    Optional<String> leader = otherLeader();
    leader.ifPresent(inbox::requestHeartbeatIfMissed);
    if (!mayCampaign()) {
      electionTimer.suspend();
      // No event says that an abstention has ended, or that the voters have changed.
      return context.transport().isAwaitingPeers() ? NextReview.IDLE : NextReview.NEXT_TICK;
    } else if (leader.isPresent()) {
      electionTimer.leaderIsKnown(now);
      return NextReview.IDLE;
    } else if (!canCommit()) {
      electionTimer.suspend();
      return NextReview.IDLE;
    } else if (campaigning) {
      return NextReview.IDLE;
    } else if (!info.isFollower() || isLeaving()) {
      return NextReview.NEXT_TICK;
    }
    long wait = electionTimer.nanosUntilDue(now);
    return wait == 0 ? NextReview.ELECTION : new NextReview(wait);
  }

  private boolean isLeaving() {
    return context.transport().conditionOf(context.self()).getLeaving();
  }

  /** Completes when the election has ended, or at once if there is no longer a reason for it. */
  CompletableFuture<?> campaignIfDue() {
    long now = System.nanoTime();
    if (!review(now).equals(NextReview.ELECTION)) {
      return CompletableFuture.completedFuture(null);
    }
    campaigning = true;
    return inbox
        .campaign()
        .whenComplete(
            (ended, failure) -> {
              electionTimer.campaigned(System.nanoTime());
              campaigning = false;
            });
  }

  boolean mayCampaign() {
    return voters().current().contains(context.self()) && guard.mayLead();
  }

  private boolean canCommit() {
    return guard.mayLead()
        && voters().hasMajority(context.transport()::isUp)
        && !context.isDiskStuck();
  }

  private synchronized void claim(long term) {
    if (term != claimedTerm) {
      claimedTerm = term;
      context.observer().leads(group(), term);
      context.leaders().claim(group(), term);
      changed.fire();
    }
  }

  /** Stops this replica alone, and keeps its data. */
  void fail(RuntimeException cause) {
    if (cause instanceof DamagedStateException damage && !isClosed()) {
      context.health().report(group(), damage);
    }
    if (closed.compareAndSet(false, true)) {
      LOG.error("The replica of {} has stopped: {}", spec.name(), cause.getMessage());
      // Not on the pool: stopping waits for it, and a broken store fails every replica at once.
      Threads.start("replica-stop", this::stop);
    }
  }

  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      stop();
    }
    stopped.join();
  }

  private void stop() {
    try {
      reviewNow();
      inbox.close();
      ratis.close();
      claim(0);
      context.reviews().wake();
      var unused = proposer.review(System.nanoTime());
      changed.fire();
    } finally {
      stopped.complete(null);
    }
  }

  private final class Applier implements RatisStateMachine.Host {

    @Override
    public void applied(long index, List<Verdict> verdicts) {
      context.observer().applied(group(), state.progress().getTerm(), index);
      changed.fire();
      proposer.applied(state.progress().getTerm(), index, verdicts);
      if (state.progress().getMembershipIndex() == index) {
        // A new leader's first entry: it is now ready for what was waiting.
        reviewNow();
      } else if (info.isLeader()) {
        reviewSoon();
      }
    }

    @Override
    public void damaged(DamagedStateException damage) {
      fail(damage);
    }
  }
}
