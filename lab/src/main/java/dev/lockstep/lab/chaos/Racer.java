package dev.lockstep.lab.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.producer.Condition;
import dev.lockstep.client.producer.ConditionalProducer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Answer;
import dev.lockstep.lab.history.Intent;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import dev.lockstep.lab.rig.LockstepPen;
import java.util.List;
import java.util.Optional;

/** Reads the present, and appends on the condition that it still holds. */
final class Racer {
  private final Lockstep client;
  private final Recorder recorder;
  private final ConditionalProducer producer;

  Racer(Lockstep client, Recorder recorder) {
    this.client = client;
    this.recorder = recorder;
    producer = client.producer().buildConditional();
  }

  void raceOnKey(String key) {
    TopicPartition partition = Topics.REGISTERS;
    long askedAt = recorder.now();
    long offset =
        client
            .get(partition, key.getBytes(UTF_8))
            .map(record -> record.offset())
            .orElse(Answer.ABSENT);
    recorder.add(
        new Answer(Answer.Question.LATEST_OF_KEY, partition, key, askedAt, recorder.now(), offset));
    Condition unchanged =
        offset == Answer.ABSENT ? Condition.keyAbsent() : Condition.keyOffset(offset);
    append(partition, key, unchanged, key + " at offset " + offset);
  }

  void raceOnEnd() {
    TopicPartition partition = Topics.LEDGER;
    long end = askForEnd(client, partition, recorder);
    append(partition, "r", Condition.endOffset(end), "the end at offset " + end);
  }

  static long askForEnd(Lockstep client, TopicPartition partition, Recorder recorder) {
    try (var consumer = client.consumer().build()) {
      long askedAt = recorder.now();
      long end = requireNonNull(consumer.endOffsets(List.of(partition)).get(partition));
      recorder.add(new Answer(Answer.Question.END, partition, "", askedAt, recorder.now(), end));
      return end;
    }
  }

  private void append(TopicPartition partition, String key, Condition condition, String expected) {
    Intent intent =
        recorder.intend("racer", partition, key, /* tombstone= */ false, Optional.of(expected));
    try {
      long offset = producer.append(LockstepPen.recordOf(intent), condition).offset();
      recorder.settle(intent, Write.Fate.ACKNOWLEDGED, offset);
    } catch (LockstepException e) {
      recorder.settle(intent, LockstepPen.fateOf(e), Write.NO_OFFSET);
    }
  }
}
