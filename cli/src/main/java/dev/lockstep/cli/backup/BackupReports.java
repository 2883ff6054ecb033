package dev.lockstep.cli.backup;

import static java.time.temporal.ChronoUnit.SECONDS;

import dev.lockstep.cli.options.JsonOption;
import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.backup.BackupContents;
import dev.lockstep.wire.UserText;
import java.nio.file.Path;

/** What a backup holds, for scripts and for people. */
final class BackupReports {
  private BackupReports() {}

  /** The text ends with what was {@code done} with the file. */
  static void print(
      Terminal terminal, JsonOption output, String done, Path file, BackupContents contents) {
    output.print(json(file, contents), text(done, file, contents));
    if (contents.hiddenGroups() > 0) {
      terminal.note(
          "The backup lacks the offsets of groups that its caller could not see (%s). To take them, grant it read on those groups."
              .formatted(contents.hiddenGroups()));
    }
  }

  private static String text(String done, Path file, BackupContents contents) {
    var table = new Table("TOPIC", "PARTITIONS", "REPLICAS", "RECORDS");
    for (BackupContents.Topic topic : contents.topics()) {
      table.addRow(topic.name(), topic.partitions().size(), topic.replicas(), topic.records());
    }
    return "%s\n%s%s %s (%s), taken from %s to %s."
        .formatted(
            contents.topics().isEmpty() ? "The backup holds no topics." : table,
            contents.groups().isEmpty()
                ? ""
                : "Groups with offsets: " + contents.groups().size() + ".\n",
            done,
            UserText.quote(file.toString()),
            Units.showBytes(contents.bytes()),
            contents.startedAt().truncatedTo(SECONDS),
            contents.finishedAt().truncatedTo(SECONDS));
  }

  private static JsonObject json(Path file, BackupContents contents) {
    return new JsonObject()
        .with("file", file.toString())
        .with("id", contents.id())
        .with("startedAtMs", contents.startedAt().toEpochMilli())
        .with("finishedAtMs", contents.finishedAt().toEpochMilli())
        .with("bytes", contents.bytes())
        .with("records", contents.records())
        .with("groups", contents.groups())
        .with("hiddenGroups", contents.hiddenGroups())
        .with("topics", contents.topics().stream().map(BackupReports::json).toList());
  }

  private static JsonObject json(BackupContents.Topic topic) {
    return new JsonObject()
        .with("name", topic.name())
        .with("replicas", topic.replicas())
        .with("settings", topic.settings())
        .with("records", topic.records())
        .with("partitions", topic.partitions().stream().map(BackupReports::json).toList());
  }

  private static JsonObject json(BackupContents.Partition partition) {
    return new JsonObject()
        .with("partition", partition.partition())
        .with("startOffset", partition.startOffset())
        .with("endOffset", partition.endOffset())
        .with("records", partition.records());
  }
}
