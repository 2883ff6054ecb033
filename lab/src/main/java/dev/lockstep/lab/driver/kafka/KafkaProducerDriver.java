package dev.lockstep.lab.driver.kafka;

import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Futures;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.ProducerDriver;
import dev.lockstep.lab.driver.TransactionDriver;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/** Kafka has one class of producer, with transactions and without. */
record KafkaProducerDriver(KafkaProducer<byte[], byte[]> producer)
    implements ProducerDriver, TransactionDriver {

  @Override
  public void send(String topic, byte @Nullable [] key, byte[] value, Callback callback) {
    send(new ProducerRecord<>(topic, key, value), callback);
  }

  @Override
  public void send(String topic, int partition, byte[] value, Callback callback) {
    send(new ProducerRecord<>(topic, partition, null, value), callback);
  }

  private void send(ProducerRecord<byte[], byte[]> record, Callback callback) {
    var unused = producer.send(record, (metadata, failure) -> callback.completed(failure));
  }

  /** Kafka does not say whether a failed record was stored, so each counts as unknown. */
  @Override
  public void send(Invocation invocation, Recorder recorder) {
    try {
      var unused =
          producer.send(
              recordOf(invocation),
              (metadata, failure) -> {
                if (failure == null) {
                  recorder.acknowledge(
                      invocation, metadata.hasOffset() ? metadata.offset() : Write.NO_OFFSET);
                } else {
                  recorder.fail(invocation, Write.Outcome.UNKNOWN);
                }
              });
    } catch (KafkaException | IllegalStateException closedMeanwhile) {
      recorder.fail(invocation, Write.Outcome.UNKNOWN);
    }
  }

  @Override
  public void send(String topic, int partition, byte[] value) {
    var unused = producer.send(new ProducerRecord<>(topic, partition, null, value));
  }

  @Override
  public long store(Invocation invocation) {
    return requireNonNull(Futures.getUnchecked(producer.send(recordOf(invocation)))).offset();
  }

  private static ProducerRecord<byte[], byte[]> recordOf(Invocation sent) {
    TopicPartition to = sent.partition();
    var record = new ProducerRecord<>(to.topic(), to.partition(), sent.keyBytes(), sent.value());
    record.headers().add(Invocation.ID_HEADER, sent.idBytes());
    return record;
  }

  @Override
  public void flush() {
    producer.flush();
  }

  @Override
  public void begin() {
    producer.beginTransaction();
  }

  @Override
  public void commit() {
    producer.commitTransaction();
  }

  @Override
  public void abort() {
    producer.abortTransaction();
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
  }
}
