package dev.lockstep.lab.rig;

import dev.lockstep.lab.history.Intent;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Kafka's producer does not say whether a failed record was stored, so each counts as unknown. */
final class KafkaPen implements Pen {
  private final String name;
  private final Recorder recorder;
  private final KafkaProducer<byte[], byte[]> producer;

  KafkaPen(String name, Map<String, Object> settings, Recorder recorder) {
    this.name = name;
    this.recorder = recorder;
    producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
  }

  @Override
  public Intent send(
      dev.lockstep.client.records.TopicPartition partition, String key, boolean tombstone) {
    Intent intent = recorder.intend(name, partition, key, tombstone, Optional.empty());

    try {
      var unused =
          producer.send(
              recordOf(intent),
              (metadata, failure) -> {
                if (failure == null) {
                  long offset = metadata.hasOffset() ? metadata.offset() : Write.NO_OFFSET;
                  recorder.settle(intent, Write.Fate.ACKNOWLEDGED, offset);
                } else {
                  recorder.settle(intent, Write.Fate.UNKNOWN, Write.NO_OFFSET);
                }
              });
    } catch (org.apache.kafka.common.KafkaException | IllegalStateException closedMeanwhile) {
      recorder.settle(intent, Write.Fate.UNKNOWN, Write.NO_OFFSET);
    }
    return intent;
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
  }

  static ProducerRecord<byte[], byte[]> recordOf(Intent intent) {
    var record =
        new ProducerRecord<>(
            intent.partition().topic(),
            intent.partition().partition(),
            intent.keyBytes(),
            intent.value());
    record.headers().add(Intent.ID_HEADER, intent.idBytes());
    return record;
  }
}
