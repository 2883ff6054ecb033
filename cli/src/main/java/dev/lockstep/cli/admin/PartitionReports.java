package dev.lockstep.cli.admin;

import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.Repair;
import dev.lockstep.client.admin.TopicStatus.Compaction;
import dev.lockstep.client.admin.TopicStatus.Partition;
import dev.lockstep.client.admin.TopicStatus.Replica;
import dev.lockstep.client.records.TopicPartition;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** How the state of partitions is shown, the same in every command. */
final class PartitionReports {
  private PartitionReports() {}

  static Table replicationTable(List<Partition> partitions) {
    var table =
        new Table(
            "PARTITION",
            "LEADER",
            "PREFERRED",
            "TERM",
            "START",
            "END",
            "SIZE",
            "CAN-LOSE",
            "REPLICA:LAG");
    for (Partition partition : partitions) {
      table.addRow(
          partition.partition(),
          partition.leader(),
          partition.preferredLeader(),
          partition.term(),
          partition.startOffset(),
          partition.endOffset(),
          partition.endOffset().isPresent() ? Units.showBytes(partition.bytes()) : null,
          partition.failuresTolerated(),
          partition.replicas().stream()
              .map(PartitionReports::lag)
              .collect(Collectors.joining(" ")));
    }
    return table;
  }

  private static String lag(Replica replica) {
    if (replica.damage().isPresent()) {
      return replica.node() + ":out-of-service";
    } else if (replica.lag().isEmpty()) {
      return replica.node() + ":down";
    }
    String sync = replica.inSync() ? "" : "(out-of-sync)";
    return replica.node() + ":" + replica.lag().getAsLong() + sync;
  }

  static Table compactionTable(List<Partition> partitions) {
    var table = new Table("PARTITION", "CLEANED-TO", "DIRTY", "COMPACTION");
    for (Partition partition : partitions) {
      Compaction compaction = partition.compaction();
      if (partition.endOffset().isEmpty()) {
        table.addRow(partition.partition(), null, null, null);
      } else {
        table.addRow(
            partition.partition(),
            compaction.cleanedOffset(),
            Units.showBytes(compaction.dirtyBytes()),
            state(compaction));
      }
    }
    return table;
  }

  private static String state(Compaction compaction) {
    if (!compaction.blockedBy().isEmpty()) {
      return "held";
    } else if (compaction.failure().isPresent()) {
      return "failing";
    }
    return compaction.running() ? "running" : "idle";
  }

  /** A line for each thing that an operator should know of, safe to print. */
  static List<String> troubles(String topic, Partition partition) {
    var name = new TopicPartition(topic, partition.partition());
    var lines = new ArrayList<String>();
    for (Replica replica : partition.replicas()) {
      if (replica.damage().isPresent()) {
        // The same field describes a replica that is intact but abstains from voting.
        lines.add(
            "The replica of %s on %s is out of service: %s %s"
                .formatted(
                    name,
                    replica.node(),
                    sentence(replica.damage().get()),
                    replica
                        .repairBlocked()
                        .map(why -> "It cannot recover for now: " + sentence(why))
                        .orElse("It is recovering.")));
      } else if (replica.repairBlocked().isPresent()) {
        lines.add(
            "The replica of %s on %s cannot catch up for now: %s"
                .formatted(name, replica.node(), sentence(replica.repairBlocked().get())));
      }
      replica.lastRepair().ifPresent(repair -> lines.add(repaired(name, replica.node(), repair)));
    }
    Compaction compaction = partition.compaction();
    if (!compaction.blockedBy().isEmpty()) {
      lines.add(
          "Compaction of %s is held by %s%s, with %s waiting."
              .formatted(
                  name,
                  String.join(" and ", compaction.blockedBy()),
                  compaction
                      .blockedSince()
                      .map(since -> " since " + since.truncatedTo(ChronoUnit.SECONDS))
                      .orElse(""),
                  Units.showBytes(compaction.bytesHeld())));
    }
    compaction
        .failure()
        .map(
            why ->
                "Compaction of %s failed, and will be tried again: %s"
                    .formatted(name, sentence(why)))
        .ifPresent(lines::add);
    return lines.stream().map(ControlCharacters::escape).toList();
  }

  static String repaired(TopicPartition partition, String node, Repair repair) {
    return "The replica of %s on %s was repaired at %s of this damage: %s"
        .formatted(
            partition,
            node,
            repair.mendedAt().truncatedTo(ChronoUnit.SECONDS),
            sentence(repair.damage()));
  }

  private static String sentence(String text) {
    return text.endsWith(".") ? text : text + ".";
  }

  static JsonObject json(Partition partition) {
    return new JsonObject()
        .with("partition", partition.partition())
        .with("leader", partition.leader())
        .with("preferredLeader", partition.preferredLeader())
        .with("term", partition.term())
        .with("startOffset", partition.startOffset())
        .with("endOffset", partition.endOffset())
        .with("bytes", partition.endOffset().isPresent() ? partition.bytes() : null)
        .with("failuresTolerated", partition.failuresTolerated())
        .with("replicas", partition.replicas().stream().map(PartitionReports::json).toList())
        .with("compaction", json(partition.compaction()))
        .with("pinned", partition.pinned());
  }

  private static JsonObject json(Replica replica) {
    return new JsonObject()
        .with("node", replica.node())
        .with("endOffset", replica.endOffset())
        .with("lag", replica.lag())
        .with("inSync", replica.inSync())
        .with("damage", replica.damage())
        .with("repairBlocked", replica.repairBlocked())
        .with("lastRepair", replica.lastRepair().map(PartitionReports::json));
  }

  static JsonObject json(Repair repair) {
    return new JsonObject()
        .with("damage", repair.damage())
        .with("mendedAtMs", repair.mendedAt().toEpochMilli());
  }

  private static JsonObject json(Compaction compaction) {
    return new JsonObject()
        .with("blockedBy", compaction.blockedBy())
        .with("blockedSinceMs", compaction.blockedSince().map(Instant::toEpochMilli))
        .with("bytesHeld", compaction.bytesHeld())
        .with("cleanedOffset", compaction.cleanedOffset())
        .with("dirtyBytes", compaction.dirtyBytes())
        .with("running", compaction.running())
        .with("failure", compaction.failure());
  }
}
