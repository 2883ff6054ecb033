package dev.lockstep.lab.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.lab.driver.Topic;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.BitSet;
import java.util.zip.DeflaterOutputStream;
import org.junit.jupiter.api.Test;

class ReadVerifierTest {
  private final ReadVerifier check = new ReadVerifier(Payloads.KIBIBYTE, 2, 3, new BitSet());

  @Test
  void partitionsMayInterleave() {
    assertThat(check.accept(1, value(2))).isEqualTo(2);
    assertThat(check.accept(0, value(0))).isZero();
    assertThat(check.accept(0, value(1))).isEqualTo(1);
  }

  @Test
  void aChangedByteIsAMismatch() {
    byte[] changed = value(1);
    changed[700] ^= 1;
    assertThatThrownBy(() -> check.accept(0, changed)).hasMessageContaining("was not sent");
  }

  @Test
  void anotherWritersValueCountsOnlyForThatWriter() {
    var other = new Payloads(Payloads.KIBIBYTE.bytes(), (byte) 7);
    var value = new byte[other.bytes()];
    other.fill(1, value);

    assertThat(Payloads.writerOf(value)).isEqualTo(7);
    assertThat(new ReadVerifier(other, 2, 3, new BitSet()).accept(0, value)).isEqualTo(1);
    assertThatThrownBy(() -> check.accept(0, value)).hasMessageContaining("was not sent");
  }

  @Test
  void aDuplicateIsAMismatchInAnyPartition() {
    check.accept(0, value(1));
    assertThatThrownBy(() -> check.accept(1, value(1)))
        .hasMessageContaining("record 1 came back twice");
  }

  @Test
  void reorderingWithinAPartitionIsAMismatch() {
    check.accept(0, value(2));
    assertThatThrownBy(() -> check.accept(0, value(1)))
        .hasMessageContaining("record 1 came after 2");
  }

  @Test
  void aRecordThatNeverComesIsAMismatch() {
    check.accept(0, value(0));
    check.accept(0, value(2));
    var exhausted = new Topic.Reader((timeout, sink) -> {}, () -> {});
    assertThatThrownBy(() -> check.drain(exhausted, check::accept, Duration.ZERO))
        .hasMessageContaining("record 1 was acknowledged but never came back");
  }

  @Test
  void valuesDoNotCompress() throws IOException {
    var packed = new ByteArrayOutputStream();
    try (var out = new DeflaterOutputStream(packed)) {
      for (int sequence = 0; sequence < 100; sequence++) {
        out.write(value(sequence));
      }
    }
    assertThat(packed.size()).isGreaterThan(98 * 1024);
  }

  private static byte[] value(long sequence) {
    var value = new byte[Payloads.KIBIBYTE.bytes()];
    Payloads.KIBIBYTE.fill(sequence, value);
    return value;
  }
}
