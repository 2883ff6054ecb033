package dev.lockstep.lab.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.lab.system.Topic;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.zip.DeflaterOutputStream;
import org.junit.jupiter.api.Test;

class ReadCheckTest {
  private final ReadCheck check = new ReadCheck(Values.KIBIBYTE, 2, 3);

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
    var exhausted =
        new Topic.Reader() {
          @Override
          public void poll(Duration timeout, Topic.Sink sink) {}

          @Override
          public void close() {}
        };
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
    var value = new byte[Values.KIBIBYTE.bytes()];
    Values.KIBIBYTE.fill(sequence, value);
    return value;
  }
}
