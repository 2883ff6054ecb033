package dev.lockstep.cli.admin;

import com.google.common.collect.Maps;
import dev.lockstep.cli.options.ClientCommand;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.records.StartPosition;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.GroupAdmin;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.records.TopicPartition;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Moves a group's offsets, and shows where they were. */
@Command(
    name = "reset",
    description = {
      "Reset a consumer group's committed offsets, all or none.",
      "Its members must be stopped. With --topic, a group that does not exist is created."
    },
    footer = {
      GroupResetCommand.EXAMPLE,
      "  lockstep group reset billing --topic orders --partition 2 --to 1000"
    })
final class GroupResetCommand extends ClientCommand implements Runnable {
  static final String EXAMPLE = "  lockstep group reset billing --to 2h --dry-run";

  @Parameters(paramLabel = "NAME", description = "The group's name.")
  private String name = "";

  @Option(
      names = "--to",
      required = true,
      paramLabel = "POSITION",
      description =
          "earliest, latest, an offset, a time such as 2026-01-31T09:00:00Z, or an age such as 15m.")
  private StartPosition to = new StartPosition.Beginning();

  @Option(
      names = "--topic",
      paramLabel = "TOPIC",
      description = "Only this topic. Default: all that the group has offsets in.")
  private @Nullable String topic;

  @Option(
      names = "--partition",
      paramLabel = "P",
      description = "Only this partition of the topic.")
  private @Nullable Integer partition;

  @Option(names = "--dry-run", description = "Show the new offsets, and change nothing.")
  private boolean dryRun;

  @Override
  public void run() {
    UsageException.check(partition == null || topic != null, "--partition needs --topic.");
    UsageException.check(partition == null || partition >= 0, "Partitions count from 0.");
    try (Lockstep lockstep = connect();
        Consumer consumer = lockstep.consumer().build()) {
      GroupAdmin groups = lockstep.admin().groups();
      Map<TopicPartition, Long> before = groups.offsets(name);
      Map<TopicPartition, Long> after = targets(consumer, chosen(groups, consumer));
      if (!dryRun) {
        groups.reset(name, after);
      }
      report(before, after);
    }
  }

  private List<TopicPartition> chosen(GroupAdmin groups, Consumer consumer) {
    if (topic != null) {
      return partition == null
          ? consumer.partitionsOf(topic)
          : List.of(new TopicPartition(topic, partition));
    }
    List<TopicPartition> all =
        groups.describe(name).partitions().stream()
            .map(each -> each.partition().topic())
            .distinct()
            .flatMap(read -> consumer.partitionsOf(read).stream())
            .toList();
    if (all.isEmpty()) {
      throw new CommandFailure("Group " + name + " has no offsets. Name a topic with --topic.");
    }
    return all;
  }

  private Map<TopicPartition, Long> targets(Consumer consumer, List<TopicPartition> partitions) {
    consumer.assign(partitions);
    to.seek(consumer, partitions);
    Map<TopicPartition, Long> targets = Maps.toMap(partitions, consumer::position);
    StartPosition.checkInRange(consumer, targets, "Nothing was changed.");
    return targets;
  }

  private void report(Map<TopicPartition, Long> before, Map<TopicPartition, Long> after) {
    var table = new Table("TOPIC", "PARTITION", "FROM", "TO");
    var partitions = new ArrayList<JsonObject>();
    after.forEach(
        (each, offset) -> {
          table.addRow(each.topic(), each.partition(), before.get(each), offset);
          partitions.add(JsonObject.of(each).with("from", before.get(each)).with("to", offset));
        });
    json.print(
        new JsonObject().with("name", name).with("dryRun", dryRun).with("partitions", partitions),
        table
            + (dryRun
                ? "\nThis was a dry run: nothing was changed."
                : "\nGroup " + ControlCharacters.escape(name) + " resumes from there."));
  }
}
