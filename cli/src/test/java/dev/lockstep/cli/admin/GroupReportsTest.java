package dev.lockstep.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.admin.GroupStatus;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

class GroupReportsTest {
  @Test
  void aMissedDeleteComesWithTheCommandThatReadsItsPartitionAgain() {
    var report =
        GroupReports.describe(
            new GroupStatus(
                "price cache", List.of(), List.of(partition(0, false), partition(1, true))));

    assertThat(report.text())
        .contains("missed a delete")
        .doesNotContain("--partition=0")
        .endsWith(
            "lockstep group reset --topic=prices --partition=1 --to=beginning -- 'price cache'");
    assertThat(report.json().toString())
        .containsSubsequence("\"missedDelete\":false", "\"missedDelete\":true");
  }

  @Test
  void aNameCannotSteerTheTerminal() {
    var report =
        GroupReports.describe(
            new GroupStatus("a" + (char) 0x202e, List.of(), List.of(partition(0, false))));

    assertThat(report.text()).startsWith("Group a\\u202e has").doesNotContain("missed");
  }

  private static GroupStatus.Partition partition(int number, boolean missedDelete) {
    var offset = OptionalLong.of(5);
    return new GroupStatus.Partition(
        new TopicPartition("prices", number),
        Optional.empty(),
        offset,
        offset,
        OptionalLong.of(0),
        missedDelete,
        offset,
        Optional.of(Duration.ZERO),
        Optional.empty());
  }
}
