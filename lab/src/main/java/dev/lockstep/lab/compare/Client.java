package dev.lockstep.lab.compare;

import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.rig.Pen;
import dev.lockstep.lab.rig.Rig;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** The one application that writes in a trial. */
final class Client implements AutoCloseable {
  private static final Duration LOAD_INTERVAL = Duration.ofMillis(10);

  private final Rig rig;
  private final Recorder recorder;
  private final Nodes nodes;
  private final ScheduledExecutorService loader = Executors.newSingleThreadScheduledExecutor();
  private final AtomicLong keys = new AtomicLong();
  private Future<?> load = CompletableFuture.completedFuture(null);
  private int pens;
  private Pen pen;

  Client(Rig rig, Recorder recorder, Nodes nodes) {
    this.rig = rig;
    this.recorder = recorder;
    this.nodes = nodes;
    pen = rig.newPen("writer-0", recorder);
  }

  /** Waits until all are acknowledged. Returns their ids. */
  List<Long> write(int count) {
    return awaitAcknowledged(send(count));
  }

  void put(String key) {
    awaitAcknowledged(List.of(pen.send(Rig.PARTITION, key, /* tombstone= */ false).id()));
  }

  /** Returns the tombstone's id. */
  long delete(String key) {
    return awaitAcknowledged(List.of(pen.send(Rig.PARTITION, key, /* tombstone= */ true).id()))
        .get(0);
  }

  Dealings dealings() {
    return new Dealings(rig, recorder);
  }

  List<Long> send(int count) {
    return Stream.generate(() -> sendOne(pen)).limit(count).toList();
  }

  long acknowledged(List<Long> ids) {
    return ids.stream().filter(recorder::isAcknowledged).count();
  }

  /** A hundred records a second, until the trial ends or the client crashes. */
  void startLoad() {
    Pen current = pen;
    load =
        loader.scheduleWithFixedDelay(
            () -> sendOne(current), 0, LOAD_INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
  }

  /** Under load, waits for a record sent from now on to be acknowledged. */
  boolean isServedWithin(Duration time) {
    long now = recorder.now();
    return nodes.within(time, () -> recorder.hasTakenWriteSince(Rig.PARTITION, now));
  }

  void awaitServed() {
    long now = recorder.now();
    nodes.await("a write to be taken", () -> recorder.hasTakenWriteSince(Rig.PARTITION, now));
  }

  /** Ends the load, and waits for the outcome of everything sent. */
  void drain() {
    load.cancel(false);
    Future<?> lastSend = loader.submit(() -> {});
    nodes.await("the last writes' outcomes", () -> lastSend.isDone() && recorder.unsettled() == 0);
  }

  /** The application dies and is replaced, so that no retry makes up for what the cluster loses. */
  void crash() {
    load.cancel(false);
    pen.close();
    pen = rig.newPen("writer-" + ++pens, recorder);
  }

  private long sendOne(Pen with) {
    return with.send(Rig.PARTITION, "r" + keys.incrementAndGet(), /* tombstone= */ false).id();
  }

  private List<Long> awaitAcknowledged(List<Long> ids) {
    nodes.await("writes to be acknowledged", () -> acknowledged(ids) == ids.size());
    return ids;
  }

  @Override
  public void close() {
    loader.shutdownNow();
    pen.close();
  }
}
