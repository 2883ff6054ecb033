package dev.lockstep.lab.rig;

import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Futures;
import dev.lockstep.lab.history.Intent;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

final class KafkaTransactor implements Transactor {
  private final KafkaProducer<byte[], byte[]> producer;

  KafkaTransactor(Map<String, Object> settings) {
    producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    producer.initTransactions();
  }

  @Override
  public void begin() {
    producer.beginTransaction();
  }

  @Override
  public long store(Intent intent) {
    return requireNonNull(Futures.getUnchecked(producer.send(KafkaPen.recordOf(intent)))).offset();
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
