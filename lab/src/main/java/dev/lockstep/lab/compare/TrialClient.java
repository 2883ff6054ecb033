package dev.lockstep.lab.compare;

import static dev.lockstep.lab.driver.PartitionDriver.PARTITION;

import dev.lockstep.lab.driver.PartitionDriver;
import dev.lockstep.lab.driver.RecordingProducer;
import dev.lockstep.lab.driver.TransactionDriver;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The one application that writes in a trial. */
final class TrialClient implements AutoCloseable {
  private static final Duration LOAD_INTERVAL = Duration.ofMillis(10);

  private static final String TRANSACTIONAL_ID = "transactions";

  /** A record of an open transaction. It counts as acknowledged once that is committed. */
  record OpenRecord(Invocation invocation, long offset) {}

  private final PartitionDriver driver;
  private final Recorder recorder;
  private final TrialCluster nodes;
  private final ScheduledExecutorService loadThread = Executors.newSingleThreadScheduledExecutor();
  private final AtomicLong keys = new AtomicLong();
  private Future<?> load = CompletableFuture.completedFuture(null);
  private int restarts;
  private RecordingProducer producer;
  private @Nullable TransactionDriver transactions;

  TrialClient(PartitionDriver driver, Recorder recorder, TrialCluster nodes) {
    this.driver = driver;
    this.recorder = recorder;
    this.nodes = nodes;
    producer = new RecordingProducer("writer-0", driver.newProducer(), recorder);
  }

  /** Waits until all are acknowledged. Returns their ids. */
  List<Long> write(int count) {
    return awaitAcknowledged(send(count));
  }

  void put(String key) {
    awaitAcknowledged(List.of(producer.send(PARTITION, key, /* tombstone= */ false)));
  }

  /** Returns the tombstone's id. */
  long delete(String key) {
    return awaitAcknowledged(List.of(producer.send(PARTITION, key, /* tombstone= */ true))).get(0);
  }

  /** Begins a transaction, and stores its only record. */
  OpenRecord open(String key) {

    transactions().begin();
    Invocation invocation =
        recorder.invoke(TRANSACTIONAL_ID, PARTITION, key, /* tombstone= */ false);
    return new OpenRecord(invocation, transactions().store(invocation));
  }

  void commit(OpenRecord open) {
    transactions().commit();
    recorder.acknowledge(open.invocation(), open.offset());
  }

  void abort(OpenRecord open) {
    transactions().abort();
    recorder.fail(open.invocation(), Write.Outcome.NOT_WRITTEN);
  }

  /** Made on first use, since it makes the cluster create its coordinators. */
  private TransactionDriver transactions() {
    if (transactions == null) {
      transactions = driver.newTransactionDriver(TRANSACTIONAL_ID);
    }
    return transactions;
  }

  List<Long> send(int count) {
    return Stream.generate(() -> sendOne(producer)).limit(count).toList();
  }

  long acknowledged(List<Long> ids) {
    return ids.stream().filter(recorder::isAcknowledged).count();
  }

  /** A hundred records a second, until the trial ends or the client crashes. */
  void startLoad() {
    RecordingProducer current = producer;
    load =
        loadThread.scheduleWithFixedDelay(
            () -> sendOne(current), 0, LOAD_INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
  }

  /** Under load, waits for a record sent from now on to be acknowledged. */
  boolean isServedWithin(Duration time) {
    long now = recorder.now();
    return nodes.within(time, () -> recorder.hasAcknowledgedSince(PARTITION, now));
  }

  void awaitServed() {
    long now = recorder.now();
    nodes.await("a write to be taken", () -> recorder.hasAcknowledgedSince(PARTITION, now));
  }

  /** Ends the load, and waits for the outcome of everything sent. */
  void drain() {
    load.cancel(false);
    Future<?> lastSend = loadThread.submit(() -> {});
    nodes.await(
        "the last writes' outcomes", () -> lastSend.isDone() && recorder.pendingWrites() == 0);
  }

  /** The application dies and is replaced, so that no retry makes up for what the cluster loses. */
  void crash() {
    load.cancel(false);
    producer.driver().close();
    producer = new RecordingProducer("writer-" + ++restarts, driver.newProducer(), recorder);
  }

  private long sendOne(RecordingProducer with) {
    return with.send(PARTITION, "r" + keys.incrementAndGet(), /* tombstone= */ false);
  }

  private List<Long> awaitAcknowledged(List<Long> ids) {
    nodes.await("writes to be acknowledged", () -> acknowledged(ids) == ids.size());
    return ids;
  }

  @Override
  public void close() {
    loadThread.shutdownNow();
    producer.driver().close();
    if (transactions != null) {
      transactions.close();
    }
  }
}
