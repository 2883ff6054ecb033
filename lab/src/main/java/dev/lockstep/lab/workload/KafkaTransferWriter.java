package dev.lockstep.lab.workload;

import com.google.common.base.Throwables;
import com.google.common.collect.ImmutableMap;
import dev.lockstep.lab.driver.kafka.KafkaClients;
import dev.lockstep.lab.history.BankEvent.Posting;
import dev.lockstep.lab.history.BankEvent.Transaction;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TransactionAbortableException;
import org.jspecify.annotations.Nullable;

/**
 * Kafka's transactional producer, which posts transfers of its own among those of the processors.
 * It aborts some, and abandons some to its successor. For one thread.
 */
final class KafkaTransferWriter implements AutoCloseable {
  private static final Duration DELIVERY_TIMEOUT = Duration.ofSeconds(5);
  private static final ImmutableMap<String, String> SETTINGS =
      ImmutableMap.<String, String>builder()
          .putAll(KafkaTimeouts.ofProducer(DELIVERY_TIMEOUT))
          .put("transactional.id", "kafka-transfers")
          .put("transaction.timeout.ms", "8000")
          .buildOrThrow();

  private final KafkaClients kafka;
  private final Recorder recorder;
  private final SplittableRandom random;
  private @Nullable KafkaProducer<byte[], byte[]> producer;
  private volatile long lastCommitBeganAt = -1;

  KafkaTransferWriter(KafkaClients kafka, Recorder recorder, SplittableRandom random) {
    this.kafka = kafka;
    this.recorder = recorder;
    this.random = random;
  }

  void step() {
    try {
      transact(readyProducer());
    } catch (KafkaException e) {
      // A new producer with the same id ends whatever is still open.
      close();
      if (Throwables.getCausalChain(e).stream().noneMatch(KafkaTransferWriter::isExpected)) {
        throw e;
      }
    }
  }

  /** For any thread. */
  boolean hasCommittedSince(long time) {
    return lastCommitBeganAt >= time;
  }

  private KafkaProducer<byte[], byte[]> readyProducer() {
    if (producer == null) {
      producer = kafka.newProducer(SETTINGS);
      producer.initTransactions();
    }
    return producer;
  }

  private void transact(KafkaProducer<byte[], byte[]> with) {
    long began = recorder.now();
    Transaction transaction =
        recorder.beginTransaction(id -> BankTopics.directTransfer(id, random));
    // Nothing can commit it until the producer asks.
    recorder.complete(transaction, Write.Outcome.NOT_WRITTEN);
    with.beginTransaction();
    for (Posting posting : transaction.postings()) {
      for (String topic : List.of(BankTopics.POSTINGS, BankTopics.LATEST)) {
        var record = BankTopics.recordOf(posting, topic);
        // A record that fails makes the commit fail.
        var unused = with.send(new ProducerRecord<>(topic, record.key(), record.value()));
      }
    }
    with.flush();
    int draw = random.nextInt(50);
    if (draw == 0) {
      close();
    } else if (draw < 6) {
      with.abortTransaction();
    } else {
      recorder.complete(transaction, Write.Outcome.UNKNOWN);
      with.commitTransaction();
      recorder.complete(transaction, Write.Outcome.ACKNOWLEDGED);
      lastCommitBeganAt = began;
    }
  }

  /** A transaction that has timed out fences its producer. */
  private static boolean isExpected(Throwable failure) {
    return failure instanceof RetriableException
        || failure instanceof ProducerFencedException
        || failure instanceof InvalidProducerEpochException
        || failure instanceof TransactionAbortableException
        // The client's own word, with no class, for batches that have expired during their retries.
        || String.valueOf(failure.getMessage())
            .startsWith("The client hasn't received acknowledgment");
  }

  @Override
  public void close() {
    if (producer != null) {
      producer.close(Duration.ZERO);
      producer = null;
    }
  }
}
