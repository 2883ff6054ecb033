package dev.lockstep.statemachine.partition;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Record;
import dev.lockstep.statemachine.partition.StoredPartition.Sent;
import dev.lockstep.statemachine.replica.BatchLease;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class TailReaderTest {
  @Test
  void aPageFromTheWriteBufferIsTheOneThatRocksDbGives() throws IOException {
    long seed = Long.getLong("seed", System.nanoTime());
    System.out.println("TailReaderTest: -Dseed=" + seed);
    var random = new Random(seed);
    int fromBuffer = 0;
    try (var partition = new StoredPartition()) {
      for (int step = 0; step < 300; step++) {
        long before = partition.log().head().getEndOffset();
        for (int entries = 1 + random.nextInt(3); entries > 0; entries--) {
          partition.append(step, List.of(batch(random)));
        }
        long offset =
            random.nextInt(4) > 0
                ? before
                : random.nextLong(partition.log().head().getEndOffset() + 1);
        int maxBytes = random.nextInt(40_000);
        try (PageSource source =
                partition
                    .log()
                    .pageSource(offset, Isolation.ISOLATION_COMMITTED, /* knowsKafka= */ false);
            LogReader stored = partition.reader()) {
          fromBuffer += source instanceof TailReader ? 1 : 0;
          assertThat(source.head()).isEqualTo(stored.head());
          assertThat(source.read(offset, maxBytes, /* knowsKafka= */ false, BatchLease.COPYING))
              .isEqualTo(stored.read(offset, maxBytes));
        }
      }
    }
    assertThat(fromBuffer).isGreaterThan(100);
  }

  /** Some are stored in their rows, and some in the journal. */
  private static Sent batch(Random random) {
    Record record =
        Record.newBuilder()
            .setValue(ByteString.copyFromUtf8("x".repeat(random.nextInt(6000))))
            .build();
    return new Sent(0, 0, 0, Collections.nCopies(1 + random.nextInt(4), record));
  }
}
