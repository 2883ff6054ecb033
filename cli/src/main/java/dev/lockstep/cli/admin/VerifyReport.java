package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.ReplicaCheck;
import dev.lockstep.client.admin.ReplicaCheck.Finding;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.records.TopicPartition;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ExitCode;

/** What {@code verify} has found, and the exit code that follows from it. */
final class VerifyReport {
  private static final int PROBLEM_FOUND = 3;

  private final Table unhealthy =
      new Table("TOPIC", "PARTITION", "NODE", "FINDING", "OFFSETS", "DETAIL");
  private final List<JsonObject> partitions = new ArrayList<>();
  private final List<String> repairs = new ArrayList<>();
  private int healthy;
  private int faulty;
  private int unchecked;

  void add(TopicPartition partition, List<ReplicaCheck> checks) {
    for (ReplicaCheck check : checks) {
      check
          .lastRepair()
          .map(repair -> PartitionReports.repaired(partition, check.node(), repair))
          .map(ControlCharacters::escape)
          .ifPresent(repairs::add);
      if (check.finding() == Finding.SOUND) {
        healthy++;
        continue;
      } else if (check.finding().isFault()) {
        faulty++;
      } else {
        unchecked++;
      }
      unhealthy.addRow(
          partition.topic(),
          partition.partition(),
          check.node(),
          check.finding(),
          range(check),
          check.detail());
    }
    partitions.add(
        JsonObject.of(partition)
            .with("replicas", checks.stream().map(VerifyReport::json).toList()));
  }

  /** Damage that is known already still counts: it may be why the check could not run. */
  void addUnchecked(String topic, TopicStatus.Partition status, String why) {
    add(
        new TopicPartition(topic, status.partition()),
        status.replicas().stream()
            .map(
                replica ->
                    new ReplicaCheck(
                        replica.node(),
                        replica.damage().isPresent() ? Finding.DAMAGED : Finding.UNCHECKED,
                        replica.damage().orElse(why),
                        OptionalLong.empty(),
                        OptionalLong.empty(),
                        replica.lastRepair()))
            .toList());
  }

  Report report() {
    var json =
        new JsonObject()
            .with("sound", healthy)
            .with("faulty", faulty)
            .with("unchecked", unchecked)
            .with("partitions", partitions);
    String counts =
        "Replicas: %s healthy, %s faulty, %s unchecked.".formatted(healthy, faulty, unchecked);
    String summary = repairs.isEmpty() ? counts : String.join("\n", repairs) + "\n\n" + counts;
    if (faulty + unchecked == 0) {
      return new Report(json, summary);
    }
    String text = unhealthy + "\n\n" + summary;
    return faulty > 0
        ? new Report(
            json,
            text,
            PROBLEM_FOUND,
            "Some replicas are damaged or differ. 'lockstep cluster status' follows their repair.")
        : new Report(
            json,
            text,
            ExitCode.SOFTWARE,
            "Some replicas could not be checked. Verify again when they are up and have caught up.");
  }

  private static @Nullable String range(ReplicaCheck check) {
    if (check.firstOffset().isEmpty()) {
      return null;
    }
    long first = check.firstOffset().getAsLong();
    return first + "-" + check.lastOffset().orElse(first);
  }

  private static JsonObject json(ReplicaCheck check) {
    return new JsonObject()
        .with("node", check.node())
        .with("finding", check.finding())
        .with("detail", check.detail().isEmpty() ? null : check.detail())
        .with("firstOffset", check.firstOffset())
        .with("lastOffset", check.lastOffset())
        .with("lastRepair", check.lastRepair().map(PartitionReports::json));
  }
}
