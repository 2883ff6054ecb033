package dev.lockstep.lab.driver.lockstep;

import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.Header;
import dev.lockstep.lab.driver.ProducerDriver;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Lockstep's producer says whether a failed record may have been stored, and is checked on it. */
public record LockstepProducerDriver(Producer producer) implements ProducerDriver {
  @Override
  public void send(String topic, byte @Nullable [] key, byte[] value, Callback callback) {
    send(ProducerRecord.of(topic, key, value), callback);
  }

  @Override
  public void send(String topic, int partition, byte[] value, Callback callback) {
    send(ProducerRecord.of(topic, null, value).withPartition(partition), callback);
  }

  private void send(ProducerRecord record, Callback callback) {
    producer.send(record, (ack, failure) -> callback.completed(failure));
  }

  @Override
  public void send(Invocation invocation, Recorder recorder) {
    try {
      var sent = producer.send(recordOf(invocation));
      var unused =
          sent.whenComplete(
              (ack, failure) -> {
                if (failure == null) {
                  recorder.acknowledge(invocation, ack.offset());
                } else {
                  recorder.fail(invocation, outcomeOf(failure));
                }
              });
    } catch (IllegalStateException closedMeanwhile) {
      recorder.fail(invocation, Write.Outcome.NOT_WRITTEN);
    }
  }

  public static ProducerRecord recordOf(Invocation sent) {
    return ProducerRecord.of(sent.partition().topic(), sent.keyBytes(), sent.value())
        .withPartition(sent.partition().partition())
        .withHeaders(List.of(new Header(Invocation.ID_HEADER, sent.idBytes())));
  }

  public static Write.Outcome outcomeOf(Throwable failure) {
    return failure instanceof WriteException write && write.outcome() == Outcome.NOT_WRITTEN
        ? Write.Outcome.NOT_WRITTEN
        : Write.Outcome.UNKNOWN;
  }

  @Override
  public void flush() {
    producer.flush();
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
  }
}
