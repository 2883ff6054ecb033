package dev.lockstep.lab.rig;

import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.Header;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Intent;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Lockstep's producer, taken at its word about what became of each record. */
public record LockstepPen(String name, Producer producer, Recorder recorder) implements Pen {
  @Override
  public Intent send(TopicPartition partition, String key, boolean tombstone) {
    Intent intent = recorder.intend(name, partition, key, tombstone, Optional.empty());
    try {
      var unused =
          producer
              .send(recordOf(intent))
              .whenComplete(
                  (acknowledgement, failure) -> {
                    if (failure == null) {
                      recorder.settle(intent, Write.Fate.ACKNOWLEDGED, acknowledgement.offset());
                    } else {
                      recorder.settle(intent, fateOf(failure), Write.NO_OFFSET);
                    }
                  });
    } catch (IllegalStateException closedMeanwhile) {
      recorder.settle(intent, Write.Fate.NOT_WRITTEN, Write.NO_OFFSET);
    }
    return intent;
  }

  public static ProducerRecord recordOf(Intent intent) {
    return ProducerRecord.of(intent.partition().topic(), intent.keyBytes(), intent.value())
        .withPartition(intent.partition().partition())
        .withHeaders(List.of(new Header(Intent.ID_HEADER, intent.idBytes())));
  }

  public static Write.Fate fateOf(Throwable failure) {
    return failure instanceof WriteException write && write.outcome() == Outcome.NOT_WRITTEN
        ? Write.Fate.NOT_WRITTEN
        : Write.Fate.UNKNOWN;
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
  }
}
