package dev.lockstep.server.listener.grpc;

import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.ConsumeResponse.Part;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.listener.grpc.admission.CallReset;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.SerialExecutor;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.store.StateClosedException;
import io.grpc.stub.ServerCallStreamObserver;
import java.util.HashSet;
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
 * One standing read. Nothing is read until the transport can take it and the budget for unsent
 * messages has room, so a consumer that stops reading holds one message, and all of them together
 * little more than the budget. Its state is confined to a lane.
 */
final class ConsumeStream {
  /** A message ends here, which leaves room below gRPC's limit for one more part of any size. */
  private static final int MESSAGE_TARGET_BYTES = 512 << 10;

  /** For how many ticks a message may stay unsent while the budget is spent. */
  private static final int MAX_STALLED_TICKS = 4;

  private final ServerCallStreamObserver<ConsumeResponse> caller;
  private final ConsumeRequest request;
  private final int maxBytes;
  private final Reads reads;
  private final ByteBudget unsent;
  private final SerialExecutor serial;
  private final CallReset reset = CallReset.ofCurrentCall();
  private final Caller reader = Caller.current();
  private final AtomicBoolean wakeQueued = new AtomicBoolean();
  private final AtomicBoolean awaitingRoom = new AtomicBoolean();
  private final Runnable onRoom = this::roomOpened;

  /** The partitions that may have news, each at most once, taking turns. */
  private final Queue<Subscription> stirred = new ConcurrentLinkedQueue<>();

  private final Set<Subscription> open = new HashSet<>();
  private boolean started;
  private boolean quiet;
  private boolean heartbeatDue;
  private long unsentBytes;
  private long stalledTicks;
  private volatile boolean ended;

  ConsumeStream(
      ServerCallStreamObserver<ConsumeResponse> caller,
      ConsumeRequest request,
      Reads reads,
      ByteBudget unsent,
      Executor pool) {
    this.caller = caller;
    this.request = request;
    this.reads = reads;
    this.unsent = unsent;
    maxBytes = Reads.maxBytes(request.getMaxBytes());
    serial = new SerialExecutor(pool);
    caller.setOnReadyHandler(this::wake);
    caller.setOnCancelHandler(() -> serial.execute(this::end));
  }

  void start(MetadataCache metadataCache) {
    CompletableFuture<?> placed =
        metadataCache.lookUp(
            m -> request.getPositionsList().stream().map(p -> Reads.partitionOf(p, m)).toList());
    Futures.onDone(
        placed, (all, failure) -> serial.execute(() -> subscribe(metadataCache, failure)));
  }

  boolean isEnded() {
    return ended;
  }

  /** Called twice a second. The second call after a message with news brings a heartbeat. */
  void tick() {
    boolean budgetSpent = !unsent.hasRoom();
    serial.execute(
        () -> {
          if (unsentBytes > 0 && ++stalledTicks > MAX_STALLED_TICKS && budgetSpent) {
            reset.run();
            return;
          }
          heartbeatDue = quiet;
          quiet = true;
          open.forEach(Subscription::checkRange);
          wake();
        });
  }

  private void subscribe(MetadataCache metadataCache, @Nullable Throwable lookUpFailure) {
    for (int index = 0; index < request.getPositionsCount() && !ended; index++) {
      var subscription = new Subscription(index);
      open.add(subscription);
      try {
        subscription.attach(
            Reads.partitionOf(request.getPositions(index), metadataCache.current()));
      } catch (RuntimeException e) {
        // If the metadata could not be brought up to date, "unknown topic" may be untrue.
        boolean unsure =
            subscription.source == null
                && lookUpFailure != null
                && Errors.ofRead(lookUpFailure).detail().getRetriable();
        subscription.failure = unsure ? lookUpFailure : e;
      }
      subscription.run();
    }
    started = true;
    wake();
  }

  private void wake() {
    if (wakeQueued.compareAndSet(false, true)) {
      serial.execute(this::sendNext);
    }
  }

  /** One message a turn, so that a fast consumer does not keep a thread from the others. */
  private void sendNext() {
    wakeQueued.set(false);
    if (ended || !started || !caller.isReady()) {
      return;
    }
    noteUnsent(0);
    stalledTicks = 0;
    if (open.isEmpty()) {
      // Not sooner, for the last message is charged until it has left.
      end();
      caller.onCompleted();
      return;
    }
    boolean hasRoom = unsent.hasRoom();
    ConsumeResponse message = hasRoom ? collect() : ConsumeResponse.getDefaultInstance();
    if (message.getPartsCount() > 0 || heartbeatDue) {
      quiet = message.getPartsCount() == 0;
      heartbeatDue = false;
      caller.onNext(message);
      noteUnsent(caller.isReady() ? 0 : message.getSerializedSize());
    }
    if (!hasRoom) {
      awaitRoom();
    } else if (open.isEmpty() || !stirred.isEmpty()) {
      wake();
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

  private ConsumeResponse collect() {
    ConsumeResponse.Builder message = ConsumeResponse.newBuilder();
    int bytes = 0;
    while (bytes < Math.min(maxBytes, MESSAGE_TARGET_BYTES) && !stirred.isEmpty()) {
      Optional<Part> part = stirred.remove().nextPart();
      if (part.isPresent()) {
        message.addParts(part.get());
        bytes += part.get().getSerializedSize();
      }
    }
    return message.build();
  }

  private void noteUnsent(long bytes) {
    if (bytes != unsentBytes) {
      unsent.release(unsentBytes - bytes);
      unsentBytes = bytes;
    }
  }

  private void end() {
    ended = true;
    Set.copyOf(open).forEach(Subscription::close);
    unsent.forget(onRoom);
    noteUnsent(0);
  }

  private record Source(Partition partition, Replica replica) {}

  /** One position of the request. Run, it says that there may be news. */
  private final class Subscription implements Runnable {
    private final int index;
    private final AtomicBoolean queued = new AtomicBoolean();
    private @Nullable Source source;
    private volatile @Nullable Throwable failure;
    private Position position;

    /** As the last part gave it; -1 before the first. */
    private long startOffset = -1;

    /** Of the open transaction that the last part named. */
    private OptionalLong blockedAt = OptionalLong.empty();

    Subscription(int index) {
      this.index = index;
      position = request.getPositions(index);
    }

    void attach(Partition partition) {
      Replica replica = reads.replica(partition, request.getAnyRole());
      source = new Source(partition, replica);
      replica.changed().listen(this);
      checkRange();
    }

    void checkRange() {
      if (source != null) {
        Futures.onDone(
            reads.checkNotBeyondEnd(source.partition(), source.replica(), position),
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
        stirred.add(this);
        wake();
      }
    }

    Optional<Part> nextPart() {
      queued.set(false);
      if (!open.contains(this)) {
        return Optional.empty();
      }
      Part.Builder part = Part.newBuilder().setPositionIndex(index);
      Throwable problem = failure;
      if (problem == null && source != null) {
        try {
          return read(source).map(records -> part.setRecords(records).build());
        } catch (RuntimeException e) {
          problem = e;
        }
      }
      close();
      return Optional.ofNullable(problem)
          .map(e -> part.setError(Errors.ofRead(e).detail()).build());
    }

    private Optional<FetchResponse> read(Source from) {
      if (from.replica().isClosed()) {
        throw new StateClosedException();
      }
      // Also with nothing to read: the caller must hear that this node no longer serves it.
      var unused = reads.replica(from.partition(), request.getAnyRole());
      if (startOffset == Reads.startOffset(from.replica())
          && !Reads.hasNews(from.replica(), position, request.getIsolation())
          && Reads.blockedAt(from.replica(), position, request.getIsolation()).equals(blockedAt)) {
        return Optional.empty();
      }
      FetchResponse records =
          reads.read(
              from.partition(),
              request.getAnyRole(),
              position,
              maxBytes,
              request.getEncoded(),
              request.getIsolation(),
              reader);
      startOffset = records.getStartOffset();
      blockedAt =
          records.hasBlockingTransaction()
              ? OptionalLong.of(records.getBlockingTransaction().getFirstOffset())
              : OptionalLong.empty();
      position = Pages.after(position, records);
      if (Reads.hasNews(from.replica(), position, request.getIsolation())) {
        run();
      }
      return Optional.of(records);
    }

    void close() {
      open.remove(this);
      if (source != null) {
        source.replica().changed().forget(this);
      }
    }
  }
}
