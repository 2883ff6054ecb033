package dev.lockstep.cli.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Bytes;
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
  public byte[] print(ConsumerRecord record) {
    byte[] value = orEmpty(record.value());
    return separator == null ? value : Bytes.concat(orEmpty(record.key()), separator, value);
  }

  private static byte[] orEmpty(byte @Nullable [] bytes) {
    return bytes == null ? new byte[0] : bytes;
  }
}
