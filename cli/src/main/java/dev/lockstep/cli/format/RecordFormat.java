package dev.lockstep.cli.format;

import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.producer.ProducerRecord;
import java.util.Optional;

/** A way to put one record on one line. The lines here have no endings. */
public interface RecordFormat {
  /** No line that holds an acceptable record is longer. */
  int maxLineBytes();

  /** Empty for a blank line, where the format has no record that looks like one. */
  Optional<ProducerRecord> parse(String topic, byte[] line) throws BadLineException;

  byte[] print(ConsumerRecord record);

  /** Whether the record is left out, because any line would be taken for a value. */
  default boolean omits(ConsumerRecord record) {
    return false;
  }
}
