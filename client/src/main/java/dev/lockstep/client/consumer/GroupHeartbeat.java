package dev.lockstep.client.consumer;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.collect.Comparators;
import com.google.common.collect.Sets;
import com.google.common.util.concurrent.Futures;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.HeartbeatResponse;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.HedgedCall;
import dev.lockstep.wire.UserText;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Keeps a member in its group, from the client's timer, and knows what it may read. */
final class GroupHeartbeat {
  private static final Duration DEFAULT_INTERVAL = Duration.ofMillis(500);
  private static final int MIN_HEARTBEATS_PER_SESSION = 4;
  private static final int MIN_HEDGE_DELAYS_PER_SESSION = 24;

  /** The assignment of one member id. The same object is returned until that changes. */
  record Grants(String memberId, Set<Grant> assigned, Set<Grant> revoked) {
    static final Grants NONE = new Grants("", Set.of(), Set.of());

    boolean include(Grant grant) {
      return assigned.contains(grant) || revoked.contains(grant);
    }
  }

  private final ClusterClient cluster;
  private final GroupOptions options;
  private final Runnable onNews;

  /** Released, but still listed by the coordinator. */
  private final Set<Grant> released = new HashSet<>();

  private List<String> topics = List.of();
  private String memberId = newId();
  private Duration interval;
  private String coordinator = "";
  private boolean joined;
  private Grants grants = Grants.NONE;
  private long leaseEndNanos = System.nanoTime();
  private long polledAtNanos;
  private @Nullable LockstepException failure;
  private @Nullable HedgedCall<?, ?> unanswered;
  private Future<?> nextHeartbeat = Futures.immediateVoidFuture();
  private boolean heartbeatDue;
  private boolean stopped;

  /**
   * @param onNews run when an answer has changed the grants, or a heartbeat has failed
   */
  GroupHeartbeat(ClusterClient cluster, GroupOptions options, Runnable onNews) {
    this.cluster = cluster;
    this.options = options;
    this.onNews = onNews;
    interval = intervalFor(options, 0);
  }

  private static Duration intervalFor(GroupOptions options, int advisedMs) {
    return Comparators.min(
        advisedMs > 0 ? Duration.ofMillis(advisedMs) : DEFAULT_INTERVAL,
        options.sessionTimeout().dividedBy(MIN_HEARTBEATS_PER_SESSION));
  }

  /**
   * Longer in a large group, whose hedges would multiply the load that has made its coordinator
   * slow. But an attempt that was forwarded to a frozen node is given up only after eight such
   * delays, and the lease must outlast that.
   */
  static Duration hedgeDelay(Duration interval, Duration sessionTimeout) {
    return Comparators.max(
        ClusterClient.HEDGE_DELAY,
        Comparators.min(
            interval.dividedBy(2), sessionTimeout.dividedBy(MIN_HEDGE_DELAYS_PER_SESSION)));
  }

  private static String newId() {
    return UUID.randomUUID().toString();
  }

  synchronized void subscribe(Collection<String> topics) {
    this.topics = List.copyOf(topics);
    failure = null;
    polled();
    heartbeatNow();
  }

  /** None once the lease has run out, since the coordinator may then have given them away. */
  synchronized Grants grants() {
    return System.nanoTime() - leaseEndNanos < 0 ? grants : Grants.NONE;
  }

  /** How long the grants stay as they are if no answer comes. */
  synchronized long leaseLeftNanos() {
    return leaseEndNanos - System.nanoTime();
  }

  synchronized void polled() {
    polledAtNanos = System.nanoTime();
  }

  /** Throws each failure of a heartbeat once. */
  synchronized void check() {
    LockstepException cause = failure;
    failure = null;
    if (cause != null) {
      throw ErrorTranslator.cannot("take part in group " + UserText.quote(options.group()), cause);
    }
  }

  /** A partition that comes back has a new grant, so no late commit can pass for a new one. */
  synchronized void release(Collection<Grant> given) {
    released.addAll(given);
    updateGrants(grants.memberId(), grants.assigned(), grants.revoked());
    heartbeatNow();
  }

  /**
   * Blocks. A join that is on its way must land first, or the member would stay in the group after
   * it has left.
   */
  void leave(Duration timeout) {
    HedgedCall<?, ?> last;
    boolean joining;
    var leave = LeaveGroupRequest.newBuilder().setGroup(options.group());
    synchronized (this) {
      stopped = true;
      grants = Grants.NONE;
      nextHeartbeat.cancel(false);
      if (topics.isEmpty()) {
        return;
      }
      last = unanswered;
      joining = !joined;
      leave.setMemberId(memberId);
    }
    if (last != null) {
      last.tryFor(joining ? timeout : Duration.ZERO);
    }
    cluster.ask(GroupsGrpc.getLeaveGroupMethod(), leave.build(), null).tryFor(timeout);
  }

  private void heartbeatNow() {
    heartbeatDue = true;
    scheduleHeartbeat(Duration.ZERO);
  }

  private void scheduleHeartbeat(Duration delay) {
    nextHeartbeat.cancel(false);
    nextHeartbeat = cluster.schedule(delay, this::sendHeartbeat);
  }

  private synchronized void sendHeartbeat() {
    long now = System.nanoTime();
    if (stopped || unanswered != null) {
      return;
    } else if (now - polledAtNanos > NANOSECONDS.convert(options.maxPollInterval())) {
      scheduleHeartbeat(interval);
      return;
    }
    heartbeatDue = false;
    HeartbeatRequest heartbeat =
        HeartbeatRequest.newBuilder()
            .setGroup(options.group())
            .setMemberId(memberId)
            .setMemberName(options.memberName())
            .setJoin(!joined)
            .addAllTopics(topics)
            .setSessionTimeoutMs((int) options.sessionTimeout().toMillis())
            .addAllReleased(released)
            .build();
    Duration hedgeDelay = hedgeDelay(interval, options.sessionTimeout());
    var call =
        cluster.ask(
            GroupsGrpc.getHeartbeatMethod(), heartbeat, cluster.nodeNamed(coordinator), hedgeDelay);
    unanswered = call;
    var unused = call.result().whenComplete((answer, cause) -> onResponse(now, answer, cause));
  }

  private synchronized void onResponse(
      long sentAtNanos, @Nullable HeartbeatResponse answer, @Nullable Throwable cause) {
    unanswered = null;
    Grants before = grants();
    if (stopped) {
      return;
    } else if (answer != null) {
      joined = true;
      interval = intervalFor(options, answer.getIntervalMs());
      coordinator = answer.getCoordinator();
      failure = null;
      leaseEndNanos = sentAtNanos + options.sessionTimeout().toNanos();
      Set<Grant> assigned = Set.copyOf(answer.getAssignedList());
      Set<Grant> revoked = Set.copyOf(answer.getRevokedList());
      released.retainAll(Sets.union(assigned, revoked));
      updateGrants(memberId, assigned, revoked);
    } else if (cause instanceof LockstepException refusal
        && refusal.reason() == Reason.UNKNOWN_MEMBER) {
      memberId = newId();
      joined = false;
      grants = Grants.NONE;
      released.clear();
      heartbeatDue = true;
    } else if (cause instanceof LockstepException known) {
      failure = known;
    }
    if (failure != null || !grants().equals(before)) {
      onNews.run();
    }
    scheduleHeartbeat(
        heartbeatDue
            ? Duration.ZERO
            : Comparators.max(Duration.ZERO, interval.minusNanos(System.nanoTime() - sentAtNanos)));
  }

  private void updateGrants(String owner, Set<Grant> assigned, Set<Grant> revoked) {
    var latest =
        new Grants(
            owner,
            Set.copyOf(Sets.difference(assigned, released)),
            Set.copyOf(Sets.difference(revoked, released)));
    grants = latest.equals(grants) ? grants : latest;
  }
}
