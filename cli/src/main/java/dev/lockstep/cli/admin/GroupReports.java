package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.ShellWords;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.GroupStatus;
import dev.lockstep.client.records.TopicPartition;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/** How a consumer group is shown. */
final class GroupReports {
  private GroupReports() {}

  static Report describe(GroupStatus group) {
    var table = new Table("TOPIC", "PARTITION", "OFFSET", "END", "LAG", "OWNER");
    var partitions = new ArrayList<JsonObject>();
    for (GroupStatus.Partition each : group.partitions()) {
      TopicPartition partition = each.partition();
      table.addRow(
          partition.topic(),
          partition.partition(),
          each.offset(),
          each.endOffset(),
          shown(each.lag()),
          each.owner());
      partitions.add(
          JsonObject.of(partition)
              .with("offset", each.offset())
              .with("endOffset", each.endOffset())
              .with("lag", each.lag())
              .with("owner", each.owner())
              .with("missedDelete", each.missedDelete()));
    }
    List<JsonObject> members =
        group.members().stream()
            .map(member -> new JsonObject().with("id", member.id()).with("topics", member.topics()))
            .toList();
    return new Report(
        new JsonObject()
            .with("name", group.name())
            .with("members", members)
            .with("partitions", partitions),
        "Group %s has %s %s.\n%s%s"
            .formatted(
                ControlCharacters.escape(group.name()),
                members.size(),
                members.size() == 1 ? "member" : "members",
                table,
                missedDeletes(group)));
  }

  static Object shown(OptionalLong lag) {
    return lag.isPresent() ? lag.getAsLong() : "unknown";
  }

  private static String missedDeletes(GroupStatus group) {
    List<String> resets =
        group.partitions().stream()
            .filter(GroupStatus.Partition::missedDelete)
            .map(each -> resetCommand(group.name(), each.partition()))
            .toList();
    if (resets.isEmpty()) {
      return "";
    }
    return "\n\nThe group missed a delete: a tombstone was purged before it was read, and Kafka's clients cannot be told.\n"
        + "Stop the members, discard what they built from these partitions, and have them read again:\n"
        + String.join("\n", resets);
  }

  /** After "--", a name may begin with a hyphen. */
  private static String resetCommand(String group, TopicPartition partition) {
    return "  lockstep group reset --topic=%s --partition=%d --to=beginning -- %s"
        .formatted(partition.topic(), partition.partition(), ShellWords.quote(group));
  }
}
