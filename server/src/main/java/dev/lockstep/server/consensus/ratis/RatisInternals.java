package dev.lockstep.server.consensus.ratis;

import com.google.common.base.Preconditions;
import com.google.common.base.Throwables;
import com.google.common.util.concurrent.MoreExecutors;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftPeerRole;
import org.apache.ratis.protocol.RaftClientAsynchronousProtocol;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.protocol.SetConfigurationRequest;
import org.apache.ratis.protocol.TransferLeadershipRequest;
import org.apache.ratis.server.RaftConfiguration;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.leader.LeaderState;
import org.apache.ratis.server.protocol.RaftServerAsynchronousProtocol;
import org.apache.ratis.server.protocol.RaftServerProtocol;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.LogProtoUtils;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.storage.LockstepStorage;
import org.apache.ratis.server.storage.RaftStorage.StartupOption;
import org.apache.ratis.statemachine.StateMachine;
import org.apache.ratis.util.AwaitForSignal;
import org.apache.ratis.util.LifeCycle;
import org.apache.ratis.util.MemoizedCheckedSupplier;
import org.apache.ratis.util.MemoizedSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One Ratis group, and every use that Lockstep makes of what Ratis does not publish.
 *
 * <p>Each member is looked up, with its type, when the class loads. Another version of Ratis that
 * lacks one therefore stops the node before it has touched its data.
 */
final class RatisInternals {
  private static final Class<?> SERVER = type("RaftServerImpl");
  private static final Class<?> STATE = type("ServerState");
  private static final Class<?> UPDATER = type("StateMachineUpdater");

  private static final Constructor<?> NEW_SERVER =
      lookUp(
          () ->
              SERVER.getDeclaredConstructor(
                  RaftGroup.class,
                  StateMachine.class,
                  type("RaftServerProxy"),
                  StartupOption.class));
  private static final Field SERVER_STATE = field(SERVER, "state", STATE);
  private static final Field EXECUTOR = field(SERVER, "serverExecutor", ExecutorService.class);
  private static final Field LOG = field(STATE, "log", MemoizedSupplier.class);
  private static final Field STORAGE = field(STATE, "raftStorage", MemoizedCheckedSupplier.class);
  private static final Field UPDATER_SUPPLIER =
      field(STATE, "stateMachineUpdater", MemoizedSupplier.class);
  private static final Field UPDATER_SIGNAL =
      field(UPDATER, "awaitForSignal", AwaitForSignal.class);
  private static final Field UPDATER_STOP = field(UPDATER, "stopIndex", AtomicReference.class);
  private static final Method START = method(SERVER, "start");
  private static final Method FLUSHED = method(SERVER, "submitUpdateCommitEvent");
  private static final Method TRUNCATED =
      method(SERVER, "notifyTruncatedLogEntry", LogEntryProto.class);
  private static final Method CAMPAIGN = method(SERVER, "changeToCandidate", boolean.class);
  private static final Method FOLLOW =
      method(SERVER, "changeToFollowerAndPersistMetadata", long.class, boolean.class, Object.class);
  private static final Method TRANSFER =
      method(SERVER, "transferLeadershipAsync", TransferLeadershipRequest.class);
  private static final Method RECONFIGURE =
      method(SERVER, "setConfigurationAsync", SetConfigurationRequest.class);
  private static final Method START_AS_PEER = method(SERVER, "startAsPeer", RaftPeerRole.class);
  private static final Class<?> UPDATE_TYPE = type("FollowerState$UpdateType");
  private static final Method RESET_TIMER = method(SERVER, "updateLastRpcTime", UPDATE_TYPE);
  private static final Object ON_VOTE =
      use(() -> field(UPDATE_TYPE, "REQUEST_VOTE", UPDATE_TYPE).get(null));
  private static final Method WAKE_LEADER =
      method(type("LeaderStateImpl"), "submitUpdateCommitEvent");
  private static final Method SET_CONFIGURATION =
      method(STATE, "setRaftConf", RaftConfiguration.class);
  private static final Method FORGET_CONFIGURATIONS = method(STATE, "truncate", long.class);
  private static final Method SET_LEADER =
      method(STATE, "setLeader", RaftPeerId.class, Object.class);
  private static final Method GRANT_VOTE = method(STATE, "grantVote", RaftPeerId.class);
  private static final Method SAVE_VOTE = method(STATE, "persistMetadata");

  private final RaftServer.Division division;
  private final Object state;
  private final ApplySignal applySignal = new ApplySignal();

  /** The group is not added to the server, whose one thread for that would open them in turn. */
  RatisInternals(RaftServer server, RaftGroup group, StateMachine stateMachine) {
    division =
        (RaftServer.Division)
            use(() -> NEW_SERVER.newInstance(group, stateMachine, server, StartupOption.RECOVER));
    state = use(() -> SERVER_STATE.get(division));
  }

  /** Runs the look-ups above. */
  static void check() {
    if (!RaftClientAsynchronousProtocol.class.isAssignableFrom(SERVER)
        || !RaftServerAsynchronousProtocol.class.isAssignableFrom(SERVER)
        || !RaftServerProtocol.class.isAssignableFrom(SERVER)) {
      throw mismatch(new ClassCastException(SERVER.getName()));
    }
  }

  /** Puts the open log in place of Ratis's own, and starts the group as a follower. */
  void start(RaftLog log) {
    MemoizedSupplier<RaftLog> logSupplier = MemoizedSupplier.valueOf(() -> log);
    logSupplier.get();
    set(LOG, state, logSupplier);
    set(STORAGE, state, MemoizedCheckedSupplier.valueOf(LockstepStorage::new));
    // Otherwise a pool for each group, and a hand-off for each append answered.
    set(EXECUTOR, division, MoreExecutors.newDirectExecutorService());
    set(UPDATER_SIGNAL, updater(), applySignal);
    call(START, division);
    // Otherwise one that restarts while it is being added or removed would not vote.
    if (division.getInfo().getLifeCycleState() == LifeCycle.State.STARTING) {
      call(START_AS_PEER, division, RaftPeerRole.FOLLOWER);
    }
  }

  /** Blocks until the group neither applies nor writes. No call of a peer may be under way. */
  void close() {
    // Ratis closes without its lock, so an election might still be won on the closed group.
    follow(0).join();
    stopApplying();
    division.close();
  }

  /** Follows in that term at least. Completes once the thread of any election has ended. */
  CompletableFuture<?> follow(long leastTerm) {
    synchronized (division) {
      if (!division.getInfo().isAlive()) {
        return CompletableFuture.completedFuture(null);
      }
      long term = Math.max(leastTerm, division.getInfo().getCurrentTerm());
      return (CompletableFuture<?>) use(() -> FOLLOW.invoke(division, term, false, "told to"));
    }
  }

  /** Uses up the vote of the current term, durably, without campaigning. */
  void voteForSelf() {
    synchronized (division) {
      call(GRANT_VOTE, state, division.getId());
      call(SAVE_VOTE, state);
    }
  }

  /** Ratis would wait for all that has committed: for ever, if one entry then fails to apply. */
  @SuppressWarnings("unchecked")
  private void stopApplying() {
    ((AtomicReference<Long>) use(() -> UPDATER_STOP.get(updater()))).set(RaftLog.INVALID_LOG_INDEX);
    applySignal.signal();
  }

  private Object updater() {
    return ((MemoizedSupplier<?>) use(() -> UPDATER_SUPPLIER.get(state))).get();
  }

  RaftServer.Division division() {
    return division;
  }

  RaftClientAsynchronousProtocol clientProtocol() {
    return (RaftClientAsynchronousProtocol) division;
  }

  RaftServerAsynchronousProtocol appendProtocol() {
    return (RaftServerAsynchronousProtocol) division;
  }

  RaftServerProtocol electionProtocol() {
    return (RaftServerProtocol) division;
  }

  void notifyFlushed() {
    call(FLUSHED, division);
  }

  /** Lets a deposed leader's thread end now, and not when its wait of two minutes does. */
  static void wake(LeaderState leader) {
    call(WAKE_LEADER, leader);
  }

  void notifyTruncated(LogEntryProto entry) {
    call(TRUNCATED, division, entry);
  }

  void addConfiguration(LogEntryProto entry) {
    call(SET_CONFIGURATION, state, LogProtoUtils.toRaftConfiguration(entry));
  }

  void replaceConfiguration(LogEntryProto entry) {
    Preconditions.checkState(Thread.holdsLock(division));
    call(FORGET_CONFIGURATIONS, state, entry.getIndex());
    addConfiguration(entry);
  }

  /** Ratis refuses pre-votes until its own timer has given up on the leader; this one is long. */
  void forgetLeader() {
    synchronized (division) {
      if (division.getInfo().isFollower()) {
        call(SET_LEADER, state, null, "leader lost");
      }
    }
  }

  /** What Ratis's election timer would do: ask for pre-votes, and then for votes. */
  void campaign() {
    synchronized (division) {
      if (division.getInfo().isFollower() && division.getInfo().isAlive()) {
        call(CAMPAIGN, division, /* skipPreVote */ false);
      }
    }
  }

  /**
   * Votes, durably, if the term is a new one and the candidate's log is ahead of this one. Unlike
   * Ratis, it does not ask whether the candidate is a voter.
   */
  boolean voteIfAhead(RaftPeerId candidate, long term, TermIndex lastEntry, boolean preVote) {
    CompletableFuture<?> following;
    synchronized (division) {
      if (lastEntry.compareTo(division.getRaftLog().getLastEntryTermIndex()) <= 0) {
        return false;
      }
      if (preVote) {
        return true;
      }
      if (term <= division.getInfo().getCurrentTerm()) {
        return false;
      }
      following = (CompletableFuture<?>) use(() -> FOLLOW.invoke(division, term, false, "voting"));
      call(GRANT_VOTE, state, candidate);
      call(SAVE_VOTE, state);
    }
    following.join();
    return true;
  }

  /** Starts Ratis's own election timer again. */
  void resetElectionTimer() {
    call(RESET_TIMER, division, ON_VOTE);
  }

  /** Refused unless this replica leads in that term. */
  @SuppressWarnings("unchecked")
  CompletableFuture<RaftClientReply> reconfigure(long term, SetConfigurationRequest request) {
    synchronized (division) {
      return division.getInfo().getCurrentTerm() == term
          ? (CompletableFuture<RaftClientReply>) use(() -> RECONFIGURE.invoke(division, request))
          : CompletableFuture.failedFuture(ReplicaErrors.notLeader());
    }
  }

  /** With no new leader in the request, steps down. */
  @SuppressWarnings("unchecked")
  CompletableFuture<RaftClientReply> transferLeadership(TransferLeadershipRequest request) {
    return (CompletableFuture<RaftClientReply>) use(() -> TRANSFER.invoke(division, request));
  }

  private static Class<?> type(String name) {
    try {
      return Class.forName("org.apache.ratis.server.impl." + name);
    } catch (ClassNotFoundException e) {
      throw mismatch(e);
    }
  }

  private static Field field(Class<?> owner, String name, Class<?> type) {
    Field field = lookUp(() -> owner.getDeclaredField(name));
    if (field.getType() != type) {
      throw mismatch(new NoSuchFieldException(name + " of type " + type.getName()));
    }
    return field;
  }

  private static Method method(Class<?> owner, String name, Class<?>... parameters) {
    return lookUp(() -> owner.getDeclaredMethod(name, parameters));
  }

  private static <T extends AccessibleObject> T lookUp(Reflection<T> lookUp) {
    T member = use(lookUp);
    member.setAccessible(true);
    return member;
  }

  private static void set(Field field, Object target, Object value) {
    use(
        () -> {
          field.set(target, value);
          return field;
        });
  }

  private static void call(Method method, Object target, @Nullable Object... arguments) {
    use(() -> Objects.requireNonNullElse(method.invoke(target, arguments), method));
  }

  private static <T> T use(Reflection<T> reflection) {
    try {
      return reflection.get();
    } catch (InvocationTargetException e) {
      Throwables.throwIfUnchecked(e.getTargetException());
      throw new IllegalStateException(e.getTargetException());
    } catch (ReflectiveOperationException e) {
      throw mismatch(e);
    }
  }

  private static IllegalStateException mismatch(Exception cause) {
    return new IllegalStateException("This Lockstep needs Ratis 3.3.0, but found: " + cause, cause);
  }

  private interface Reflection<T> {
    T get() throws ReflectiveOperationException;
  }
}
