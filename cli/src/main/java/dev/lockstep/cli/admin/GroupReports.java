package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.ShellWords;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.GroupOverview;
import dev.lockstep.client.admin.GroupStatus;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.UserText;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.StringJoiner;

/** How a consumer group is shown. */
final class GroupReports {
  private GroupReports() {}

  static Report list(List<GroupOverview> all) {
    var table = new Table("GROUP", "MEMBERS", "PARTITIONS", "LAG", "TIME-LAG");
    var groups = new ArrayList<JsonObject>();
    for (GroupOverview group : all) {
      table.addRow(
          group.name(),
          group.members(),
          group.partitions(),
          shown(group.totalLag()),
          shown(group.timeLag()));
      groups.add(
          new JsonObject()
              .with("name", group.name())
              .with("members", group.members())
              .with("partitions", group.partitions())
              .with("lag", group.totalLag())
              .with("lagMs", group.timeLag().map(Duration::toMillis)));
    }
    return new Report(
        new JsonObject().with("groups", groups),
        groups.isEmpty() ? "There are no groups." : table.toString());
  }

  static Report describe(GroupStatus group) {
    var table =
        new Table("TOPIC", "PARTITION", "OFFSET", "END", "LAG", "OWNER", "TIME-LAG", "OWNER-NAME");
    var names = new HashMap<String, String>();
    group
        .members()
        .forEach(member -> member.name().ifPresent(name -> names.put(member.id(), name)));
    var partitions = new ArrayList<JsonObject>();
    for (GroupStatus.Partition each : group.partitions()) {
      TopicPartition partition = each.partition();
      table.addRow(
          partition.topic(),
          partition.partition(),
          each.offset(),
          each.highWatermark(),
          shown(each.lag()),
          each.owner(),
          shown(each.timeLag()),
          each.owner().map(names::get));
      partitions.add(
          JsonObject.of(partition)
              .with("offset", each.offset())
              .with("endOffset", each.endOffset())
              .with("highWatermark", each.highWatermark())
              .with("lag", each.lag())
              .with("lagMs", each.timeLag().map(Duration::toMillis))
              .with("blockedBy", each.blockedBy())
              .with("owner", each.owner())
              .with("ownerName", each.owner().map(names::get))
              .with("missedDelete", each.missedDelete()));
    }
    List<JsonObject> members =
        group.members().stream()
            .map(
                member ->
                    new JsonObject()
                        .with("id", member.id())
                        .with("name", member.name())
                        .with("host", member.host())
                        .with("topics", member.topics()))
            .toList();
    return new Report(
        new JsonObject()
            .with("name", group.name())
            .with("members", members)
            .with("partitions", partitions),
        "Group %s has %s %s.\n%s%s%s%s"
            .formatted(
                ControlCharacters.escape(group.name()),
                members.size(),
                members.size() == 1 ? "member" : "members",
                table,
                members(group),
                blockingTransactions(group),
                missedDeletes(group)));
  }

  private static Object shown(OptionalLong lag) {
    return lag.isPresent() ? lag.getAsLong() : "unknown";
  }

  private static String shown(Optional<Duration> timeLag) {
    return timeLag.map(Units::showDuration).orElse("unknown");
  }

  private static String members(GroupStatus group) {
    var table = new Table("MEMBER", "NAME", "HOST");
    group.members().forEach(member -> table.addRow(member.id(), member.name(), member.host()));
    return group.members().isEmpty() ? "" : "\n\n" + table;
  }

  private static String blockingTransactions(GroupStatus group) {
    var lines =
        new StringJoiner("\n", "\n\n", "\nSee `lockstep transaction describe`.").setEmptyValue("");
    for (GroupStatus.Partition each : group.partitions()) {
      each.blockedBy()
          .ifPresent(
              id ->
                  lines.add(
                      "Committed reads of %s/%s wait for %s."
                          .formatted(
                              each.partition().topic(),
                              each.partition().partition(),
                              id.isEmpty()
                                  ? "an open transaction"
                                  : "the open transaction of "
                                      + ControlCharacters.escape(UserText.quote(id)))));
    }
    return lines.toString();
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
