package dev.lockstep.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KeyPartitionerTest {
  @ParameterizedTest
  @CsvSource({
    "'', 275646681",
    "21, -973932308",
    "abc, 479470107",
    "kafka, -798503068",
    "foobar, -790332482",
    "a-little-bit-long-string, -985981536",
    "a-little-bit-longer-string, -1486304829"
  })
  void hashesAsKafkaDoes(String key, int hash) {
    assertThat(KeyPartitioner.murmur2(UTF_8.encode(key))).isEqualTo(hash);
  }

  @Test
  void negativeHashLosesItsSignBitInsteadOfBeingNegated() {
    // -973932308 becomes 1173551340.
    assertThat(KeyPartitioner.partitionOf(UTF_8.encode("21"), 1000)).isEqualTo(340);
  }

  @Test
  void readsOnlyTheRemainingBytesAndLeavesThem() {
    ByteBuffer key = ByteBuffer.wrap("__abc_".getBytes(UTF_8), 2, 3);

    assertThat(KeyPartitioner.murmur2(key)).isEqualTo(479470107);
    assertThat(key.position()).isEqualTo(2);
  }
}
