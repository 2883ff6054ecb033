package dev.lockstep.cli.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Bytes;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A line is a value, or a key and a value split at the first separator. Bytes pass unchanged. */
public final class PlainLines implements RecordFormat {
  private final byte @Nullable [] separator;

  public PlainLines(@Nullable String keySeparator) {
    separator = keySeparator == null ? null : keySeparator.getBytes(UTF_8);
  }

  @Override
  public int maxLineBytes() {
    return Limits.MAX_RECORD_BYTES + (separator == null ? 0 : separator.length);
  }

  @Override
  public Optional<ProducerRecord> parse(String topic, byte[] line) throws BadLineException {
    if (separator == null) {
      return Optional.of(ProducerRecord.of(topic, null, line));
    }
    int split = Bytes.indexOf(line, separator);
    if (split >= 0) {
      byte[] value = Arrays.copyOfRange(line, split + separator.length, line.length);
      return Optional.of(ProducerRecord.of(topic, Arrays.copyOf(line, split), value));
    }
    if (new String(line, UTF_8).isBlank()) {
      return Optional.empty();
    }
    throw new BadLineException(
        "It lacks the key separator " + UserText.quote(new String(separator, UTF_8)) + ".");
  }

  @Override
  public boolean omits(ConsumerRecord record) {
    return record.value() == null && (separator == null || record.key() == null);
  }

  @Override
  public byte[] print(ConsumerRecord record) {
    byte[] value = record.value();
    if (value == null) {
      return tombstone(record);
    }
    return separator == null ? value : Bytes.concat(orEmpty(record.key()), separator, value);
  }

  /** The key alone, which {@link #parse} refuses. It would skip a blank one, and split some. */
  private byte[] tombstone(ConsumerRecord record) {
    byte[] key = orEmpty(record.key());
    if (separator == null
        || new String(key, UTF_8).isBlank()
        || Bytes.indexOf(key, separator) >= 0) {
      throw new CommandFailure(
          "The tombstone at offset %s of %s cannot be shown as a line: its key is blank or holds the separator. Use --format jsonl."
              .formatted(record.offset(), record.topicPartition()));
    }
    return key;
  }

  private static byte[] orEmpty(byte @Nullable [] bytes) {
    return bytes == null ? new byte[0] : bytes;
  }
}
