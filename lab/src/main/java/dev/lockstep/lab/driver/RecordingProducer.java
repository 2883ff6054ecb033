package dev.lockstep.lab.driver;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.Recorder;

/** A producer that adds each record, and its outcome, to the history. */
public record RecordingProducer(String name, ProducerDriver driver, Recorder recorder) {
  /** Returns the record's id. */
  public long send(TopicPartition partition, String key, boolean tombstone) {
    Invocation invocation = recorder.invoke(name, partition, key, tombstone);
    driver.send(invocation, recorder);
    return invocation.id();
  }
}
