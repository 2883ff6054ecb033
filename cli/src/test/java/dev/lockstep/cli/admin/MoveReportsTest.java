package dev.lockstep.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.admin.ClusterStatus.Move;
import dev.lockstep.client.admin.ClusterStatus.MoveCause;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class MoveReportsTest {
  @Test
  void onlyAMoveThatAdvancesHasARateAndATimeLeft() {
    assertThat(table(8192, Optional.empty())).containsPattern("8.0KiB +1.0KiB/s +8s +requested");
    assertThat(table(8192, Optional.of("n1 is down."))).containsPattern("8.0KiB +- +- +requested");
    assertThat(table(0, Optional.empty())).containsPattern("n2 +- +- +- +- +requested");
  }

  private static String table(long totalBytes, Optional<String> blocked) {
    return MoveReports.table(
        List.of(
            new Move(
                new TopicPartition("orders", 0),
                List.of("n1"),
                List.of("n2"),
                0,
                totalBytes,
                MoveCause.REQUESTED,
                1024,
                Optional.of(Duration.ofSeconds(8)),
                blocked,
                /* stopping= */ false)));
  }
}
