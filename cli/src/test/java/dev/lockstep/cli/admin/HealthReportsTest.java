package dev.lockstep.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.client.admin.Repair;
import dev.lockstep.client.admin.ReplicaCheck;
import dev.lockstep.client.admin.ReplicaCheck.Finding;
import dev.lockstep.client.admin.TopicStatus.Compaction;
import dev.lockstep.client.admin.TopicStatus.Partition;
import dev.lockstep.client.admin.TopicStatus.Replica;
import dev.lockstep.client.records.TopicPartition;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HealthReportsTest {
  private static final OptionalLong NONE = OptionalLong.empty();
  private static final Optional<Repair> REPAIR =
      Optional.of(new Repair("Bad\nbytes", Instant.ofEpochMilli(1500)));

  private static final Partition TROUBLED =
      new Partition(
          2,
          Optional.empty(),
          "n1",
          4,
          OptionalLong.of(0),
          OptionalLong.of(9),
          0,
          List.of(
              new Replica(
                  "n1",
                  NONE,
                  NONE,
                  false,
                  Optional.of("Bad\nbytes"),
                  Optional.of("No majority."),
                  Optional.empty()),
              new Replica("n3", NONE, NONE, false, Optional.empty(), Optional.empty(), REPAIR)),
          8192,
          new Compaction(
              List.of("n3"),
              Optional.of(Instant.parse("2026-01-31T09:00:00.250Z")),
              4096,
              5,
              4096,
              false,
              0,
              Optional.of("No space.")));

  private final VerifyReport findings = new VerifyReport();

  @Test
  void eachTroubleGetsOneLine() {
    assertThat(PartitionReports.troubles("t", TROUBLED))
        .containsExactly(
            "The replica of partition 2 of \"t\" on n1 is out of service: Bad\\nbytes."
                + " It cannot recover for now: No majority.",
            "The replica of partition 2 of \"t\" on n3 was repaired at 1970-01-01T00:00:01Z"
                + " of this damage: Bad\\nbytes.",
            "Compaction of partition 2 of \"t\" is held by n3 since 2026-01-31T09:00:00Z,"
                + " with 4.0KiB waiting.",
            "Compaction of partition 2 of \"t\" failed, and will be tried again: No space.");
    assertThat(PartitionReports.replicationTable(List.of(TROUBLED)).toString())
        .endsWith("n1:out-of-service n3:down");
  }

  @ParameterizedTest
  @CsvSource({
    "SOUND, SOUND, 0",
    "SOUND, UNCHECKED, 1",
    "DAMAGED, UNCHECKED, 3",
    "SOUND, DIVERGED, 3",
    "DISPUTED, DISPUTED, 3"
  })
  void aFaultOutranksAReplicaThatWasNotChecked(Finding first, Finding second, int exitCode) {
    findings.add(
        new TopicPartition("t", 0),
        List.of(new ReplicaCheck("n1", first, "", NONE, NONE, Optional.empty())));
    findings.add(
        new TopicPartition("t", 1),
        List.of(new ReplicaCheck("n1", second, "", NONE, NONE, Optional.empty())));

    assertThat(findings.report().exitCode()).isEqualTo(exitCode);
  }

  @Test
  void aFaultIsNamedByReplicaAndRange() {
    var check =
        new ReplicaCheck(
            "n2",
            Finding.DIVERGED,
            "Outvoted.",
            OptionalLong.of(0),
            OptionalLong.of(63),
            Optional.empty());
    findings.add(new TopicPartition("t", 1), List.of(check));

    Report report = findings.report();

    assertThat(report.text()).containsPattern("t +1 +n2 +diverged +0-63 +Outvoted.");
    assertThat(report.json().toString()).contains("\"firstOffset\":0,\"lastOffset\":63");
  }

  @Test
  void aFinishedRepairIsShownAndIsNoFault() {
    var check = new ReplicaCheck("n2", Finding.SOUND, "", NONE, NONE, REPAIR);
    findings.add(new TopicPartition("t", 1), List.of(check));

    Report report = findings.report();

    assertThat(report.exitCode()).isZero();
    assertThat(report.text())
        .contains("on n2 was repaired at", "Bad\\nbytes.", "1 healthy, 0 faulty");
    assertThat(List.of(report.json().toString(), PartitionReports.json(TROUBLED).toString()))
        .allMatch(json -> json.contains("bytes\",\"mendedAtMs\":1500}"));
  }

  @Test
  void knownDamageCountsEvenIfTheCheckCannotRun() {
    findings.addUnchecked("t", TROUBLED, "There is no leader.");

    assertThat(findings.report().exitCode()).isEqualTo(3);
    assertThat(findings.report().text()).endsWith("0 healthy, 1 faulty, 1 unchecked.");
  }
}
