package dev.lockstep.cli.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import org.junit.jupiter.api.Test;

class PlainLinesTest {
  private final PlainLines keyed = new PlainLines("::");

  @Test
  void aLineIsSplitAtTheFirstSeparator() throws Exception {
    ProducerRecord record = keyed.parse("t", "a::b::c".getBytes(UTF_8)).orElseThrow();

    assertThat(record.key()).asString(UTF_8).isEqualTo("a");
    assertThat(record.value()).asString(UTF_8).isEqualTo("b::c");
  }

  @Test
  void aLineWithoutTheSeparatorIsRefusedUnlessItIsBlank() throws Exception {
    assertThatThrownBy(() -> keyed.parse("t", "a:b".getBytes(UTF_8)))
        .hasMessage("It lacks the key separator \"::\".");
    assertThat(keyed.parse("t", " ".getBytes(UTF_8))).isEmpty();
  }

  @Test
  void aTombstoneIsItsKeyAloneAndIsNeverReadBackAsAValue() throws Exception {
    byte[] line = keyed.print(record("tea", null));

    assertThat(line).asString(UTF_8).isEqualTo("tea");
    assertThat(keyed.print(record("tea", new byte[0]))).asString(UTF_8).isEqualTo("tea::");
    assertThatThrownBy(() -> keyed.parse("t", line)).isInstanceOf(BadLineException.class);
    for (String key : List.of("", " ", "tea::")) {
      assertThatThrownBy(() -> keyed.print(record(key, null))).hasMessageContaining("jsonl");
    }
  }

  @Test
  void withoutKeysATombstoneHasNoLine() {
    assertThat(new PlainLines(null).omits(record("tea", null))).isTrue();
    assertThat(new PlainLines(null).omits(record("tea", new byte[0]))).isFalse();
  }

  private static ConsumerRecord record(String key, byte[] value) {
    return new ConsumerRecord(
        new TopicPartition("t", 0), 0, 0, key.getBytes(UTF_8), value, List.of());
  }

  @Test
  void withoutKeysAnEmptyLineIsAnEmptyValue() throws Exception {
    ProducerRecord record = new PlainLines(null).parse("t", new byte[0]).orElseThrow();

    assertThat(record.key()).isNull();
    assertThat(record.value()).isEmpty();
  }
}
