package dev.lockstep.server.broker;

import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.runtime.concurrent.SerialExecutor;
import dev.lockstep.server.security.Authorizer;
import dev.lockstep.server.security.ByteRate;
import dev.lockstep.server.security.Session;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Sends records as they are committed. Nothing is read until the sink can take it and the budget
 * for unsent messages has room, so a consumer that stops reading costs one message, and all of them
 * together little more than the budget. Its state is confined to a serial executor.
 */
public final class FetchStream {
  /** Where a listener takes the messages. */
  public interface Sink {
    /** Whether all that was sent has left. Call {@link FetchStream#wake} when that becomes true. */
    boolean isReady();

    /** A message without parts is a heartbeat. Its bytes are valid only until this returns. */
    void send(List<Part> message);

    /** Every position has failed, and nothing more will be sent. */
    void complete();

    /**
     * The caller may no longer read. Called on any thread. End the call, and then {@link
     * FetchStream#cancel}.
     */
    void revoke(ApiException refusal);

    /** The caller has stopped reading. Drop what is unsent, and then {@link FetchStream#cancel}. */
    void reset();
  }

  /** What a message has for the position with this index. */
  public sealed interface Part {
    int index();
  }

  public record Records(int index, String topic, Page page) implements Part {}

  /** The last part for its position. */
  public record Failure(int index, ErrorDetail error) implements Part {}

  /** A message ends here, which leaves room below the API's limit for one more part of any size. */
  private static final int MESSAGE_TARGET_BYTES = 512 << 10;

  /** For how many ticks a message may stay unsent while the budget is spent. */
  private static final int MAX_STALLED_TICKS = 4;

  private final Session session;
  private final Authorizer.Watch watch;
  private final boolean anyRole;
  private final ReadOptions options;
  private final Sink sink;
  private final PartitionReader reader;
  private final TrafficMetrics traffic;
  private final ByteBudget unsent;
  private final ByteRate rate;
  private final AnswerLease lease = new AnswerLease();
  private final SerialExecutor serial;
  private final AtomicBoolean wakeQueued = new AtomicBoolean();
  private final AtomicBoolean awaitingRoom = new AtomicBoolean();
  private final Runnable onRoom = this::roomOpened;

  /** The partitions that may have changed, each at most once, taking turns. */
  private final Queue<Subscription> changed = new ConcurrentLinkedQueue<>();

  /** Those that are in a backlog. One joins the others for each message, unless it must pause. */
  private final Queue<Subscription> behind = new ArrayDeque<>();

  private final BacklogReader backlog;
  private CompletableFuture<?> pauseTimer = CompletableFuture.completedFuture(null);

  private final Set<Subscription> open = new HashSet<>();

  /** Until it is done, the caller is over its quota, and gets only heartbeats. */
  private CompletableFuture<?> turn;

  private boolean started;
  private boolean quiet;
  private boolean heartbeatDue;
  private long unsentBytes;
  private long stalledTicks;
  private volatile boolean ended;

  FetchStream(
      Session session,
      Authorizer.Watch watch,
      boolean anyRole,
      ReadOptions options,
      Sink sink,
      PartitionReader reader,
      TrafficMetrics traffic,
      Executor pool) {
    this.session = session;
    this.watch = watch;
    this.anyRole = anyRole;
    this.options = options;
    this.sink = sink;
    this.reader = reader;
    this.traffic = traffic;
    unsent = session.quota().memory().unsent();

    rate = Throttling.ofFetch(session);
    turn = rate.whenPaid();
    serial = new SerialExecutor(pool);
    backlog = new BacklogReader(reader.backlogs());
  }

  void start(List<Position> positions, MetadataCache metadataCache) {
    CompletableFuture<?> placed =
        metadataCache.lookUp(
            m -> positions.stream().map(p -> PartitionReader.partitionOf(p, m)).toList());
    Futures.onDone(
        placed,
        (all, failure) -> serial.execute(() -> subscribe(positions, metadataCache, failure)));
  }

  /** Call once the sink has dropped what it had not sent. */
  public void cancel() {
    serial.execute(this::end);
  }

  boolean isEnded() {
    return ended;
  }

  /** Called twice a second. The second call after a message with parts brings a heartbeat. */
  void tick() {
    boolean budgetSpent = !unsent.hasRoom();
    serial.execute(
        () -> {
          if (unsentBytes > 0 && ++stalledTicks > MAX_STALLED_TICKS && budgetSpent) {
            sink.reset();
            return;
          }
          heartbeatDue = quiet;
          quiet = true;
          open.forEach(Subscription::checkRange);
          wake();
        });
  }

  private void subscribe(
      List<Position> positions, MetadataCache metadataCache, @Nullable Throwable lookUpFailure) {
    for (int index = 0; index < positions.size() && !ended; index++) {
      var subscription = new Subscription(index, positions.get(index));
      open.add(subscription);
      try {
        subscription.attach(
            PartitionReader.partitionOf(positions.get(index), metadataCache.current()));
      } catch (RuntimeException e) {
        // If the metadata could not be brought up to date, "unknown topic" may be untrue.
        boolean unsure =
            subscription.source == null
                && lookUpFailure != null
                && ApiErrors.of(lookUpFailure).detail().getRetriable();
        subscription.failure = unsure ? lookUpFailure : e;
      }
      subscription.run();
    }
    started = true;
    wakeInTurn();
    wake();
  }

  /** Sends the next message, if there is one and the sink is ready. */
  public void wake() {
    if (wakeQueued.compareAndSet(false, true)) {
      serial.execute(this::sendNext);
    }
  }

  /** One message a turn, so that a fast consumer does not keep a thread from the others. */
  private void sendNext() {
    wakeQueued.set(false);
    if (ended || !started || !sink.isReady()) {
      return;
    }
    noteUnsent(0);
    stalledTicks = 0;
    if (open.isEmpty()) {
      // Not sooner, for the last message is charged until it has left.
      end();
      sink.complete();
      return;
    }
    boolean hasRoom = unsent.hasRoom();
    var message = new ArrayList<Part>();
    try (lease) {
      int bytes = hasRoom && turn.isDone() ? collect(message) : 0;
      if ((!message.isEmpty() || heartbeatDue) && watch.revocation().isEmpty()) {
        quiet = message.isEmpty();
        heartbeatDue = false;
        send(message);
        noteUnsent(sink.isReady() ? 0 : bytes);
        charge(bytes);
      }
    }
    if (!hasRoom) {
      awaitRoom();
    } else if (open.isEmpty() || (!changed.isEmpty() && turn.isDone())) {
      wake();
    } else if (!behind.isEmpty() && turn.isDone()) {
      wakeAfter(backlog.pause());
    }
  }

  private void wakeAfter(Duration pause) {
    if (pause.isZero()) {
      wake();
    } else if (pauseTimer.isDone()) {
      pauseTimer = Scheduler.after(pause);
      var unused = pauseTimer.thenRun(this::wake);
    }
  }

  private void charge(int bytes) {
    if (bytes > 0 && rate.isLimited()) {
      rate.charge(bytes);
      turn = rate.whenPaid();
      wakeInTurn();
    }
  }

  private void wakeInTurn() {
    if (!turn.isDone()) {
      var unused = turn.thenRun(this::wake);
    }
  }

  private void awaitRoom() {
    if (awaitingRoom.compareAndSet(false, true)) {
      unsent.whenRoom(onRoom);
    }
  }

  private void roomOpened() {
    awaitingRoom.set(false);
    wake();
  }

  /** Adds parts to the message, and returns their size. */
  private int collect(List<Part> message) {
    if (!behind.isEmpty() && backlog.pause().isZero()) {
      behind.remove().resume();
    }
    int bytes = 0;
    int target = rate.cap(Math.min(options.maxBytes(), MESSAGE_TARGET_BYTES));
    while (bytes < target && !changed.isEmpty()) {
      Optional<Part> part = changed.remove().nextPart();
      if (part.isPresent()) {
        message.add(part.get());
        bytes += sizeOf(part.get());
      }
    }
    return bytes;
  }

  private static int sizeOf(Part part) {
    return part instanceof Records records
        ? records.page().sizeBytes()
        : Page.OVERHEAD_BYTES + Page.sizeOf(((Failure) part).error());
  }

  private void send(List<Part> message) {
    for (Part part : message) {
      if (part instanceof Records records) {
        traffic.sent(session, records.topic(), records.page());
      }
    }
    sink.send(message);
  }

  private void noteUnsent(long bytes) {
    if (bytes != unsentBytes) {
      unsent.release(unsentBytes - bytes);
      unsentBytes = bytes;
    }
  }

  private void end() {
    ended = true;
    watch.close();
    turn.cancel(false);
    Set.copyOf(open).forEach(Subscription::close);
    unsent.forget(onRoom);
    noteUnsent(0);
  }

  private record Source(Partition partition, Replica replica) {}

  /** One position of the request. It is run whenever its partition may have changed. */
  private final class Subscription implements Runnable {
    private final int index;
    private final AtomicBoolean queued = new AtomicBoolean();
    private @Nullable Source source;
    private volatile @Nullable Throwable failure;
    private Position position;

    /** Whether it is in the queue of those that are behind. */
    private boolean waiting;

    /** As the last part gave it; -1 before the first. */
    private long startOffset = -1;

    /** Of the open transaction that the last part named. */
    private OptionalLong blockedAt = OptionalLong.empty();

    Subscription(int index, Position position) {
      this.index = index;
      this.position = position;
    }

    void attach(Partition partition) {
      Replica replica = reader.replica(partition, anyRole);
      source = new Source(partition, replica);
      replica.changed().listen(this);
      checkRange();
    }

    void checkRange() {
      if (source != null) {
        Futures.onDone(
            reader.checkNotBeyondEnd(source.partition(), source.replica(), position),
            (checked, beyondEnd) -> {
              if (beyondEnd != null) {
                failure = beyondEnd;
                run();
              }
            });
      }
    }

    @Override
    public void run() {
      if (queued.compareAndSet(false, true)) {
        changed.add(this);
        wake();
      }
    }

    void resume() {
      waiting = false;
      run();
    }

    Optional<Part> nextPart() {
      queued.set(false);
      if (!open.contains(this)) {
        return Optional.empty();
      }
      Throwable problem = failure;
      if (problem == null && source != null) {
        try {
          return read(source).map(page -> new Records(index, position.getTopic(), page));
        } catch (RuntimeException e) {
          problem = e;
        }
      }
      close();
      return Optional.ofNullable(problem).map(e -> new Failure(index, ApiErrors.of(e).detail()));
    }

    private Optional<Page> read(Source from) {
      if (from.replica().isClosed()) {
        throw new StateClosedException();
      }
      // Also with nothing to read: the caller must hear that this node no longer serves it.
      var unused = reader.replica(from.partition(), anyRole);
      if (waiting) {
        return Optional.empty();
      }
      LogHead head = from.replica().partitionLog().orElseThrow().head();
      if (startOffset == head.getStartOffset()
          && !PartitionReader.canAdvance(from.replica(), position, options.isolation())
          && LogReader.blockedAt(head, position.getOffset(), options.isolation())
              .equals(blockedAt)) {
        return Optional.empty();
      }
      Page page =
          reader.read(
              from.partition(), anyRole, position, options.within(rate), session.caller(), lease);
      startOffset = page.startOffset();
      blockedAt =
          page.blockingTransaction().isPresent()
              ? OptionalLong.of(page.blockingTransaction().get().getFirstOffset())
              : OptionalLong.empty();
      position = page.next(position);
      if (backlog.note(from.partition().id(), page)) {
        waiting = true;
        behind.add(this);
      } else if (PartitionReader.canAdvance(from.replica(), position, options.isolation())) {
        run();
      }
      return Optional.of(page);
    }

    void close() {
      open.remove(this);
      if (source != null) {
        source.replica().changed().forget(this);
      }
    }
  }
}
