package dev.lockstep.client.producer;

import static com.google.common.base.Preconditions.checkState;

import dev.lockstep.api.v1.Transaction;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.Observers;
import dev.lockstep.client.routing.TopicRoutes;
import dev.lockstep.wire.Batches;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The callers' side of a producer: it checks each record and puts it in a batch. */
final class BatchingProducer implements Producer {
  private static final Duration NO_TIMEOUT = ChronoUnit.CENTURIES.getDuration();
  private static final Duration LAST_CALLBACKS_TIMEOUT = Duration.ofSeconds(5);

  private final ClusterClient cluster;
  private final ProducerOptions options;
  private final CallbackExecutor callbacks = new CallbackExecutor();
  private final SendBuffer buffer;
  private final Sender sender;
  private final Map<String, TopicWriter> topics = new ConcurrentHashMap<>();
  private final Runnable closeWithClient = this::close;
  private final AtomicBoolean observersTold = new AtomicBoolean();
  private volatile boolean closed;
  private volatile @Nullable Transaction transaction;

  BatchingProducer(ClusterClient cluster, ProducerOptions options) {
    this.cluster = cluster;
    this.options = options;
    this.buffer = new SendBuffer(options.bufferBytes(), callbacks);
    this.sender = new Sender(cluster, options, buffer);
    cluster.onClose(closeWithClient);
    Observers.tell(options.observers(), observer -> observer.producerOpened(buffer));
  }

  @Override
  public CompletableFuture<Acknowledgement> send(ProducerRecord record) {
    CallbackExecutor.SendFuture done = callbacks.newFuture();
    send(record, done);
    return done;
  }

  @Override
  public void send(ProducerRecord record, SendCallback callback) {
    checkState(!closed, "The producer is closed.");
    Objects.requireNonNull(callback, "The callback is null.");
    if (options.observers().isEmpty()) {
      enqueue(record, callback);
    } else {
      enqueueObserved(record, callback);
    }
  }

  private void enqueueObserved(ProducerRecord record, SendCallback callback) {
    ObservedSend send = ObservedSend.begin(options.observers(), record);
    try {
      enqueue(
          send.record(),
          (acknowledgement, failure) -> {
            try {
              send.ended(acknowledgement, failure);
            } finally {
              callback.completed(acknowledgement, failure);
            }
          });
    } catch (RuntimeException e) {
      send.ended(null, e);
      throw e;
    }
  }

  private void enqueue(ProducerRecord record, SendCallback callback) {
    try {
      int size = RecordListWriter.measure(record);
      TopicWriter topic = writerFor(record);
      checkFitsTopic(record, size, topic.routes());
      reserve(size);
      topic.append(record, size, callback);
    } catch (LockstepException e) {
      CallbackExecutor.call(
          callback,
          null,
          new WriteException(
              e.reason(), Outcome.NOT_WRITTEN, "The record was not written. " + e.getMessage()));
    }
  }

  /** Sends the records that follow in the transaction. Its sequences count from 0. */
  void enter(Transaction next) {
    transaction = next;
    topics.clear();
  }

  /** Fails every record that has not been acknowledged. */
  void abandon(LockstepException cause) {
    sender.giveUpOnAll(cause);
  }

  Runnable closeWithClient() {
    return closeWithClient;
  }

  private TopicWriter writerFor(ProducerRecord record) {
    int partition = record.partition().orElse(0);
    TopicWriter known = topics.get(record.topic());
    if (known != null
        && !known.routes().isDeleted()
        && partition < known.routes().partitionCount()) {
      return known;
    }
    Transaction within = transaction;
    if (within == null) {
      sender.prepare();
    }
    TopicRoutes routes = cluster.routes().lookUp(new TopicPartition(record.topic(), partition));
    return topics.compute(
        record.topic(),
        (name, current) -> {
          if (current == null) {
            return new TopicWriter(routes, sender, within);
          } else if (current.routes().equals(routes)) {
            return current;
          } else if (within != null) {
            throw ErrorTranslator.deleted(name);
          }
          sender.renewId();
          return new TopicWriter(routes, sender, within);
        });
  }

  /** Checked here, where a record can still fail without its neighbours. */
  private void checkFitsTopic(ProducerRecord record, int size, TopicRoutes routes) {
    if (RecordListWriter.framed(size) <= routes.maxMessageBytes()) {
      return;
    }
    var alone = new RecordListWriter();
    alone.write(record, size);
    int packed = Batches.encode(alone.toByteString(), 1, options.compression()).getPayload().size();
    // The limit may have just been raised.
    int limit =
        cluster
            .routes()
            .lookUp(routes.name(), fresh -> packed <= fresh.maxMessageBytes())
            .maxMessageBytes();
    if (packed > limit) {
      throw new LockstepException(
          Reason.TOO_LARGE,
          "It takes %s bytes, but the topic's max.message.bytes is %s. Raise that, or send less."
              .formatted(packed, limit));
    }
  }

  private void reserve(int size) {
    if (buffer.tryReserve(size)) {
      return;
    }
    sender.beginFlush();
    try {
      buffer.reserve(size, options.maxBlock());
    } catch (LockstepException e) {
      throw e.reason() == Reason.BUFFER_FULL ? sender.withLastError(e) : e;
    } finally {
      sender.endFlush();
    }
  }

  @Override
  public void flush() {
    callbacks.checkMayWait("flush it");
    drain(NO_TIMEOUT);
  }

  private void drain(Duration timeout) {
    sender.beginFlush();
    try {
      buffer.awaitFinished(timeout);
    } catch (InterruptedException e) {
      throw ErrorTranslator.interrupted();
    } finally {
      sender.endFlush();
    }
  }

  @Override
  public void close() {
    close(NO_TIMEOUT);
  }

  @Override
  public void close(Duration timeout) {
    callbacks.checkMayWait("close it");
    closed = true;
    try {
      drain(timeout);
    } finally {
      sender.stop(ErrorTranslator.closed("producer"), callbacks::shutdown);
      cluster.removeOnClose(closeWithClient);
      if (!observersTold.getAndSet(true)) {
        Observers.tell(options.observers(), observer -> observer.producerClosed(buffer));
      }
    }
    drain(LAST_CALLBACKS_TIMEOUT);
  }
}
