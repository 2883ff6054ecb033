package dev.lockstep.server.consensus.ratis;

import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_REPLICAS;

import dev.lockstep.server.consensus.Leadership;
import dev.lockstep.server.consensus.Voters;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.store.StorageException;
import dev.lockstep.wire.ApiException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.protocol.TransferLeadershipRequest;
import org.apache.ratis.server.DivisionInfo;
import org.apache.ratis.server.impl.RatisInternals;
import org.apache.ratis.server.leader.FollowerInfo;
import org.apache.ratis.server.leader.LeaderState;
import org.jspecify.annotations.Nullable;

/** A leader's view of its followers, from their appenders. */
final class RatisLeadership implements Leadership {
  private final RatisReplica replica;
  private final ReplicaContext context;
  private final RatisInternals ratis;
  private final GroupLog log;
  private final DivisionInfo info;
  private final List<FollowerAppender> appenders = new CopyOnWriteArrayList<>();
  private final ChangeNotifier replication = new ChangeNotifier();
  private final AtomicBoolean steppingDown = new AtomicBoolean();
  private volatile String pinnedSuccessor = "";
  private volatile long pinnedTerm;

  RatisLeadership(
      RatisReplica replica, ReplicaContext context, RatisInternals ratis, GroupLog log) {
    this.replica = replica;
    this.context = context;
    this.ratis = ratis;
    this.log = log;
    info = ratis.division().getInfo();
  }

  @Override
  public boolean isReady() {
    return info.isLeader() && info.isLeaderReady();
  }

  @Override
  public List<String> followersInSync() {
    return appenders.stream()
        .filter(FollowerAppender::isInSync)
        .map(FollowerAppender::member)
        .toList();
  }

  @Override
  public Map<String, Long> followerLags() {
    long committed = ratis.division().getRaftLog().getLastCommittedIndex();
    var lags = new HashMap<String, Long>();
    appenders.forEach(a -> lags.put(a.member(), Math.max(0, committed - a.matchIndex())));
    return lags;
  }

  /**
   * Ratis's own skips the quorum when nothing has committed since, so it trusts a deposed leader.
   */
  @Override
  public CompletableFuture<Long> readIndex() {
    long term = term();
    if (term == 0 || !isReady()) {
      return CompletableFuture.failedFuture(ReplicaErrors.notLeader());
    }
    long index = ratis.division().getRaftLog().getLastCommittedIndex();
    Voters voters = replica.voters();
    List<FollowerAppender> asked = appenders.stream().filter(a -> a.term() == term).toList();
    Set<String> confirmedBy = ConcurrentHashMap.newKeySet();
    confirmedBy.add(context.self());
    var unanswered = new AtomicInteger(asked.size() + 1);
    var confirmed = new CompletableFuture<Boolean>();
    Runnable count =
        () -> {
          boolean last = unanswered.decrementAndGet() == 0;
          boolean majority = voters.hasMajority(confirmedBy::contains);
          if (majority || last) {
            confirmed.complete(majority);
          }
        };
    count.run();
    for (FollowerAppender appender : asked) {
      Futures.onDone(
          appender.confirm(),
          (yes, failure) -> {
            if (failure == null && yes) {
              confirmedBy.add(appender.member());
            }
            count.run();
          });
    }
    return Scheduler.completeOnTimeout(confirmed, false, context.tuning().requestTimeout())
        .thenApply(
            yes -> {
              if (!yes) {
                throw new ApiException(
                    REASON_NOT_ENOUGH_REPLICAS, "The leader cannot reach a majority of replicas.");
              }
              return index;
            });
  }

  @Override
  public CompletableFuture<Void> awaitEveryVoter(long index) {
    long term = term();
    return replication
        .await(
            () -> term == 0 || term() != term || isOnEveryVoter(index, term),
            context.tuning().requestTimeout())
        .thenAccept(
            settled -> {
              if (!isOnEveryVoter(index, term)) {
                throw ReplicaErrors.notOnEveryVoter(
                    replica.voters().all().stream()
                        .filter(voter -> storedBy(voter) < index)
                        .map(MemberIds::nameOf)
                        .toList());
              }
            });
  }

  private boolean isOnEveryVoter(long index, long term) {
    // The term is read last: a leader that has stepped down has no followers left to be behind.
    return replicatedIndex() >= index && term != 0 && term() == term;
  }

  @Override
  public CompletableFuture<Void> pinTo(String member) {
    if (member.equals(context.self())) {
      pin(term());
    }
    pinnedSuccessor = member;
    return Futures.attempt(() -> transferTo(member))
        .whenComplete((done, failure) -> pinnedSuccessor = "");
  }

  @Override
  public boolean isPinned() {
    return pinnedTerm == term();
  }

  boolean pins(String successor) {
    return pinnedSuccessor.equals(successor);
  }

  void pin(long term) {
    pinnedTerm = term;
  }

  @Override
  public CompletableFuture<Void> transferTo(String member) {
    if (!context.transport().isUp(member)) {
      throw new ApiException(
          REASON_NODE_UNAVAILABLE,
          "Node " + MemberIds.nameOf(member) + " is down, so it cannot take over. Start it first.");
    }
    return Futures.attemptOn(context.pool(), () -> transfer(RaftPeerId.valueOf(member)))
        .handle(
            (reply, failure) -> {
              if (failure != null || !reply.isSuccess()) {
                throw new ApiException(
                    REASON_NOT_ENOUGH_REPLICAS,
                    "Node " + MemberIds.nameOf(member) + " did not take over. It may be behind.");
              }
              return null;
            });
  }

  /** Takes no lock and no pooled thread, since a hung disk may be holding them all. */
  void stepDown() {
    if (steppingDown.compareAndSet(false, true)) {
      Futures.onDone(transfer(null), (reply, failure) -> steppingDown.set(false));
    }
  }

  CompletableFuture<RaftClientReply> transfer(@Nullable RaftPeerId to) {
    var request =
        new TransferLeadershipRequest(
            ClientId.emptyClientId(),
            ratis.division().getId(),
            RatisMessages.groupId(group()),
            /* callId= */ 0,
            to,
            3 * context.tuning().failureTimeout().toMillis());
    return Futures.attempt(() -> ratis.transferLeadership(request));
  }

  @Override
  public long term() {
    long term = info.getCurrentTerm();
    return info.isLeader() && info.isAlive() && info.getCurrentTerm() == term ? term : 0;
  }

  /** How far every voter has the log. Meaningful only while leading. */
  long replicatedIndex() {
    return replica.voters().reachedByAll(this::storedBy);
  }

  /** Appenders come and go one at a time as a term begins and ends; without one, it is 0. */
  private long storedBy(String member) {
    for (FollowerAppender appender : appenders) {
      if (appender.member().equals(member)) {
        return appender.matchIndex();
      }
    }
    return member.equals(context.self()) ? log.durableIndex() : 0;
  }

  /**
   * A voter on its way out gets only what a majority of the new voters has stored. Ratis would not
   * let it campaign, so a longer log there could keep anyone from winning.
   */
  long lastIndexFor(String follower) {
    long last = log.lastIndex();
    if (log.isConfiguration(last) && ratis.division().getRaftConf().getLogEntryIndex() < last) {
      // Ratis is about to adopt it, and only then is it known who leaves.
      return last - 1;
    }
    Voters voters = replica.voters();
    return voters.isLeaving(follower) ? voters.reachedByNewMajority(this::storedBy) : last;
  }

  NextReview review(long now) {
    NextReview next = NextReview.IDLE;
    for (FollowerAppender appender : appenders) {
      next = next.orSooner(appender.review(now));
    }
    return next;
  }

  void reviewSoon() {
    replica.reviewSoon();
  }

  /** The member has reopened its replica, or no longer believes that this one leads. */
  void sendHeartbeatTo(String member) {
    appenders.stream()
        .filter(appender -> appender.member().equals(member))
        .forEach(FollowerAppender::probe);
  }

  long group() {
    return replica.group();
  }

  FollowerAppender newAppender(LeaderState leader, FollowerInfo follower) {
    var appender = new FollowerAppender(this, context, log, ratis.division(), leader, follower);
    appenders.add(appender);
    return appender;
  }

  void remove(FollowerAppender appender) {
    appenders.remove(appender);
    replication.fire();
  }

  void appenderStarts() {
    replica.reconfiguration().termBegins();
  }

  void matchAdvanced() {
    if (!replica.voters().old().isEmpty()) {
      appenders.forEach(FollowerAppender::notifyLogAppender);
    }
    replication.fire();
  }

  void cannotRead(StorageException failure) {
    replica.fail(failure);
  }
}
