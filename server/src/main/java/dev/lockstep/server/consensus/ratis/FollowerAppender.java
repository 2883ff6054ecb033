package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.SerialExecutor;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.transport.Connection;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.statemachine.store.StorageException;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongFunction;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.leader.FollowerInfo;
import org.apache.ratis.server.leader.LeaderState;
import org.apache.ratis.server.leader.LogAppenderBase;
import org.apache.ratis.util.LifeCycle;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one follower supplied with one leader's log, for one term. It has no thread: its state is
 * confined to a serial executor, and it runs when there is an entry, an answer or a review.
 */
final class FollowerAppender extends LogAppenderBase {
  private static final int MAX_CALLS_IN_FLIGHT = 32;
  private static final long MAX_BYTES_IN_FLIGHT = 8 << 20;
  private static final long RETRY_NANOS = Duration.ofMillis(100).toNanos();

  /** A starting node refuses for thousands of groups, and asks for a heartbeat as it opens each. */
  private static final int MAX_RETRY_DOUBLINGS = 5;

  /** How long a follower's commit index waits for an entry to bring it. */
  private static final long COMMIT_DELAY_NANOS = ReviewScheduler.TICK.toNanos();

  private final RatisLeadership leadership;
  private final ReplicaContext context;
  private final GroupLog log;
  private final AppendBatcher calls;
  private final Peer peer;
  private final long term;
  private final SerialExecutor serial;
  private final AtomicBoolean wakeQueued = new AtomicBoolean();
  private final SyncStatus sync = new SyncStatus();
  private volatile boolean running;

  private long nextIndex;

  /** Rises when the calls in flight are given up on, so that their refusals are not acted on. */
  private long attempt;

  /** Until a call is accepted, it is not known where the logs agree: send one at a time. */
  private boolean probing = true;

  private boolean waitingForWindow;
  private int callsInFlight;
  private long bytesInFlight;
  private int failures;
  private @Nullable Connection answeredOn;
  private volatile long notBeforeNanos = System.nanoTime();
  private volatile long lastSentNanos = System.nanoTime();
  private volatile long followerCommit;

  /** A call that was already in flight does not serve: its answer may predate the request. */
  private volatile boolean probeRequested;

  /** Unlike Ratis's, it falls if the follower turns out to have lost entries. */
  private volatile long matchIndex;

  private volatile @Nullable Connection acceptedOn;

  FollowerAppender(
      RatisLeadership leadership,
      ReplicaContext context,
      GroupLog log,
      RaftServer.Division division,
      LeaderState leader,
      FollowerInfo follower) {
    super(division, leader, follower);
    this.leadership = leadership;
    this.context = context;
    this.log = log;
    peer = context.transport().expect(follower.getId().toString());
    term = division.getInfo().getCurrentTerm();
    calls = new AppendBatcher(leadership, log, term, this::commitIndex);
    serial = new SerialExecutor(context.pool());
    nextIndex = follower.getNextIndex() > 0 ? follower.getNextIndex() : log.lastIndex() + 1;
    // Ratis adds no voter before this is said. A newcomer has fetched its snapshot by itself.
    follower.setAttemptedToInstallSnapshot();
  }

  String member() {
    return peer.id();
  }

  long term() {
    return term;
  }

  /** How far the follower has the log on its disk. */
  long matchIndex() {
    return matchIndex;
  }

  boolean isInSync() {
    return isConnected() && sync.isInSync(matchIndex(), commitIndex());
  }

  /** Whether the follower, asked after this call, still takes this node for its leader. */
  CompletableFuture<Boolean> confirm() {
    return Futures.attemptOn(serial::runBrief, () -> send(nextIndex - 1, List.of()))
        .handle((answer, failure) -> failure == null && acceptsLeader(answer));
  }

  /** Retries, tells an idle follower what has committed, and sends the rare heartbeat. */
  NextReview review(long now) {
    sync.observe(matchIndex(), commitIndex(), now);
    if (!needsCall(now)) {
      return NextReview.IDLE;
    }
    if (now - notBeforeNanos < 0) {
      return NextReview.at(notBeforeNanos, now);
    }
    if (isBehind() || now - lastSentNanos > COMMIT_DELAY_NANOS) {
      serial.runBrief(this::sendOrProbe);
    }
    return NextReview.NEXT_TICK;
  }

  private boolean needsCall(long now) {
    return peer.isUp()
        && (isBehind()
            || followerCommit < commitIndex()
            || now - lastSentNanos > context.reviews().sweepNanos() / 2);
  }

  private boolean isBehind() {
    return probeRequested || !isConnected() || matchIndex() < log.lastIndex();
  }

  /** Asks the follower where it stands, without waiting for a retry to be due. */
  void probe() {
    serial.runBrief(
        () -> {
          notBeforeNanos = System.nanoTime();
          failures = 0;
          probeRequested = true;
          sendOrProbe();
        });
  }

  private void sendOrProbe() {
    sendEntries();
    // Asked again, since an answer may have come after the review.
    if (callsInFlight == 0 && maySend() && needsCall(System.nanoTime())) {
      var unused = send(nextIndex - 1, List.of());
    }
  }

  @Override
  public void notifyLogAppender() {
    if (wakeQueued.compareAndSet(false, true)) {
      serial.runBrief(
          () -> {
            wakeQueued.set(false);
            sendEntries();
          });
    }
  }

  private void sendEntries() {
    while (hasRoomForEntries()) {
      if (!sendFrom(log::fromHeap)) {
        // The thread that woke this appender must not wait for the disk.
        serial.execute(this::sendEntriesFromDisk);
        return;
      }
    }
  }

  private void sendEntriesFromDisk() {
    try {
      while (hasRoomForEntries() && sendFrom(log::read)) {}
    } catch (StorageException e) {
      leadership.cannotRead(e);
    }
  }

  private boolean hasRoomForEntries() {
    boolean wanted =
        maySend()
            && nextIndex > log.base().index()
            && nextIndex <= leadership.lastIndexFor(peer.id())
            && callsInFlight < (probing ? 1 : MAX_CALLS_IN_FLIGHT)
            && bytesInFlight < MAX_BYTES_IN_FLIGHT
            && !waitingForWindow;
    if (wanted && !peer.window().hasRoom()) {
      waitingForWindow = true;
      peer.window().whenRoom(() -> serial.runBrief(this::windowOpened));
      return false;
    }
    return wanted;
  }

  private void windowOpened() {
    waitingForWindow = false;
    sendEntries();
  }

  private boolean maySend() {
    return running && peer.isUp() && System.nanoTime() - notBeforeNanos >= 0;
  }

  private boolean sendFrom(LongFunction<Optional<Entry>> source) {
    List<Entry> entries =
        AppendBatcher.gather(nextIndex, leadership.lastIndexFor(peer.id()), source);
    if (!entries.isEmpty()) {
      var unused = send(nextIndex - 1, entries);
    }
    return !entries.isEmpty();
  }

  private CompletableFuture<AppendAnswer> send(long previousIndex, List<Entry> entries) {
    AppendCall call = calls.after(previousIndex, entries);
    // Checked after reading: once this node follows another, the log may be that leader's.
    if (!running) {
      return CompletableFuture.failedFuture(new IllegalStateException("No longer the leader"));
    }
    var sent = new Sent(call, attempt, peer.connection().orElse(null));
    nextIndex += call.getEntriesCount();
    callsInFlight++;
    bytesInFlight += sent.bytes;
    peer.window().charge(sent.bytes);
    lastSentNanos = System.nanoTime();
    probeRequested = false;
    CompletableFuture<AppendAnswer> answer =
        peer.call(Frame.newBuilder().setAppend(call)).thenApply(Frame::getAppendAnswer);
    Futures.onDone(
        answer,
        (value, failure) -> {
          peer.window().release(sent.bytes);
          serial.runBrief(() -> answered(sent, failure == null ? value : null));
        });
    return answer;
  }

  private void answered(Sent sent, @Nullable AppendAnswer answer) {
    callsInFlight--;
    bytesInFlight -= sent.bytes;
    if (!running) {
      return;
    }
    if (answer == null) {
      // One that has answered before is only short of room, which passes in a moment.
      boolean refused =
          sent.connection != null
              && !sent.connection.closed().isDone()
              && sent.connection != answeredOn;
      if (sent.attempt == attempt) {
        failures = refused ? Math.min(failures + 1, MAX_RETRY_DOUBLINGS + 1) : 1;
      }
      retryFrom(
          Math.min(nextIndex, sent.previousIndex + 1),
          sent,
          RETRY_NANOS << Math.max(0, failures - 1));
    } else if (!acceptsLeader(answer)) {
      retryFrom(nextIndex, sent, RETRY_NANOS);
      context.pool().execute(() -> onFollowerTerm(answer.getTerm()));
    } else {
      failures = 0;
      answeredOn = sent.connection;
      getFollower().updateLastRpcResponseTime();
      followerCommit = answer.getCommitIndex();
      if (answer.getResult() == AppendAnswer.Result.ACCEPTED) {
        accepted(sent, answer.getCommitIndex());
      } else {
        matchIndex = Math.min(matchIndex, answer.getNextIndex() - 1);
        // One that needs a snapshot is asked again after a pause.
        boolean purged = sent.logStartsHere && answer.getNextIndex() <= sent.previousIndex;
        retryFrom(answer.getNextIndex(), sent, purged ? RETRY_NANOS : 0);
      }
    }
    sendEntries();
    if (callsInFlight == 0) {
      leadership.reviewSoon();
    }
  }

  private void accepted(Sent sent, long committed) {
    // A heartbeat shows that the logs agree so far, but is answered at once: of the entries before
    // it, only the committed ones are surely on the follower's disk.
    noteMatch(
        sent.entryCount > 0
            ? sent.previousIndex + sent.entryCount
            : Math.min(sent.previousIndex, committed));
    if (sent.attempt == attempt) {
      probing = false;
      acceptedOn = sent.connection;
      nextIndex = Math.max(nextIndex, sent.previousIndex + 1);
    }
    long lastIndex = log.lastIndex();
    if (callsInFlight == 0 && nextIndex > lastIndex && matchIndex() < lastIndex) {
      // It has every entry, but its answer was lost. Only an entry draws another.
      nextIndex = lastIndex;
    }
  }

  private void retryFrom(long index, Sent sent, long delayNanos) {
    if (sent.attempt == attempt) {
      attempt++;
      probing = true;
      acceptedOn = null;
      nextIndex = Math.min(index, log.lastIndex() + 1);
      notBeforeNanos = System.nanoTime() + delayNanos;
    }
  }

  private void noteMatch(long index) {
    if (index > matchIndex) {
      matchIndex = index;
      getFollower().updateMatchIndex(index);
      getLeaderState().onFollowerSuccessAppendEntries(getFollower());
      leadership.matchAdvanced();
    }
  }

  private boolean acceptsLeader(AppendAnswer answer) {
    return answer.getResult() != AppendAnswer.Result.STALE_TERM && answer.getTerm() <= term;
  }

  private boolean isConnected() {
    Connection connection = acceptedOn;
    return connection != null && !connection.closed().isDone();
  }

  private long commitIndex() {
    return getRaftLog().getLastCommittedIndex();
  }

  @Override
  public void start() {
    leadership.appenderStarts();
    running = true;
    notifyLogAppender();
    leadership.reviewSoon();
  }

  @Override
  public boolean isRunning() {
    return running;
  }

  @Override
  public CompletableFuture<LifeCycle.State> stopAsync() {
    running = false;
    leadership.remove(this);
    return CompletableFuture.completedFuture(LifeCycle.State.CLOSED);
  }

  @Override
  public void run() {
    throw new UnsupportedOperationException("An appender has no thread");
  }

  /** Call ids serve Ratis's own read index, which {@link #confirm} replaces. */
  @Override
  public long getCallId() {
    return 0;
  }

  @Override
  public Comparator<Long> getCallIdComparator() {
    return Comparator.naturalOrder();
  }

  /** What is kept of a call, which is not its entries. */
  private static final class Sent {
    final long previousIndex;
    final int entryCount;
    final boolean logStartsHere;
    final int bytes;
    final long attempt;
    final @Nullable Connection connection;

    Sent(AppendCall call, long attempt, @Nullable Connection connection) {
      previousIndex = call.getPreviousIndex();
      entryCount = call.getEntriesCount();
      logStartsHere = call.getLogStartsHere();
      bytes = call.getSerializedSize();
      this.attempt = attempt;
      this.connection = connection;
    }
  }
}
