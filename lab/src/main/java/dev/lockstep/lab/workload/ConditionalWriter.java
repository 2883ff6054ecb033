package dev.lockstep.lab.workload;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.producer.Condition;
import dev.lockstep.client.producer.ConditionalProducer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.lockstep.LockstepProducerDriver;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.OffsetQuery;
import dev.lockstep.lab.history.Recorder;
import java.util.List;
import java.util.Optional;

/** Reads an offset, and appends on the condition that it has not changed. */
record ConditionalWriter(Lockstep client, Recorder recorder, ConditionalProducer producer) {

  void appendIfKeyUnchanged(String key) {
    TopicPartition partition = WorkloadTopics.REGISTERS;
    long askedAt = recorder.now();
    long offset =
        client.get(partition, key.getBytes(UTF_8)).map(r -> r.offset()).orElse(OffsetQuery.ABSENT);
    recorder.add(
        new OffsetQuery(
            OffsetQuery.QueryType.LATEST_OF_KEY, partition, key, askedAt, recorder.now(), offset));
    Condition unchanged =
        offset == OffsetQuery.ABSENT ? Condition.keyAbsent() : Condition.keyOffset(offset);
    append(partition, key, unchanged, key + " at offset " + offset);
  }

  void appendIfEndUnchanged() {
    TopicPartition partition = WorkloadTopics.LEDGER;
    long end = queryEndOffset(client, partition, recorder);
    append(partition, "r", Condition.endOffset(end), "the end at offset " + end);
  }

  static long queryEndOffset(Lockstep client, TopicPartition partition, Recorder recorder) {
    try (var consumer = client.consumer().build()) {
      long askedAt = recorder.now();
      long end = requireNonNull(consumer.endOffsets(List.of(partition)).get(partition));
      recorder.add(
          new OffsetQuery(OffsetQuery.QueryType.END, partition, "", askedAt, recorder.now(), end));
      return end;
    }
  }

  private void append(TopicPartition partition, String key, Condition condition, String expected) {
    Invocation invocation =
        recorder.invoke(
            "conditional", partition, key, /* tombstone= */ false, Optional.of(expected));
    try {
      long offset =
          producer.append(LockstepProducerDriver.recordOf(invocation), condition).offset();
      recorder.acknowledge(invocation, offset);
    } catch (LockstepException e) {
      recorder.fail(invocation, LockstepProducerDriver.outcomeOf(e));
    }
  }
}
