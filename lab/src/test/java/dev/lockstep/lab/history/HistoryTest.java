package dev.lockstep.lab.history;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.records.TopicPartition;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class HistoryTest {
  private final List<Write> writes = new ArrayList<>();

  @Test
  void timeInWhichNobodyWaitsIsNoStall() {
    write(0, 10, Write.Fate.ACKNOWLEDGED);
    write(5000, 5020, Write.Fate.ACKNOWLEDGED);

    assertThat(longestStall()).isEqualTo(20);
  }

  @Test
  void aStallOutlastsTheWritesThatFailInIt() {
    write(100, 2100, Write.Fate.UNKNOWN);
    write(2000, 3000, Write.Fate.ACKNOWLEDGED);

    assertThat(longestStall()).isEqualTo(2900);
  }

  @Test
  void anyAcknowledgementEndsAStall() {
    write(0, 1000, Write.Fate.ACKNOWLEDGED);
    write(10, 400, Write.Fate.ACKNOWLEDGED);

    assertThat(longestStall()).isEqualTo(600);
  }

  private void write(long sentAt, long settledAt, Write.Fate fate) {
    var intent =
        new Intent(writes.size(), "w", new TopicPartition("t", 0), "k", false, Optional.empty());
    writes.add(new Write(intent, sentAt, settledAt, fate, Write.NO_OFFSET));
  }

  private long longestStall() {
    return new History(
            Map.of(),
            writes,
            List.of(),
            List.of(),
            List.of(),
            List.of(),
            List.of(),
            List.of(),
            List.of(),
            Books.NONE)
        .longestStall();
  }
}
