package dev.lockstep.cli.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.client.producer.ProducerRecord;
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
  void withoutKeysAnEmptyLineIsAnEmptyValue() throws Exception {
    ProducerRecord record = new PlainLines(null).parse("t", new byte[0]).orElseThrow();

    assertThat(record.key()).isNull();
    assertThat(record.value()).isEmpty();
  }
}
