package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.options.CommandGroup;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.records.TopicPartition;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The subcommands of {@code lockstep partition}. */
@Command(
    name = "partition",
    description = "Act on one partition.",
    subcommands = {
      PartitionCommand.TransferLeader.class,
      PartitionMoveCommands.Move.class,
      PartitionMoveCommands.Cancel.class,
      PartitionMoveCommands.Unpin.class,
      PartitionCommand.Trim.class
    },
    footer = {
      PartitionCommand.TRANSFER_EXAMPLE,
      PartitionMoveCommands.MOVE_EXAMPLE,
      PartitionCommand.TRIM_EXAMPLE
    })
public final class PartitionCommand extends CommandGroup {
  static final String TRANSFER_EXAMPLE = "  lockstep partition transfer-leader orders 0 --to n2";
  static final String TRIM_EXAMPLE = "  lockstep partition trim orders 0 --before 1000 --yes";

  /** A subcommand about one partition. */
  abstract static class OnePartition extends AdminCommand {
    @Parameters(index = "0", paramLabel = "TOPIC", description = "The topic's name.")
    private String topic = "";

    @Parameters(index = "1", paramLabel = "P", description = "The partition, counted from 0.")
    private int partition;

    final TopicPartition target() {
      UsageException.check(partition >= 0, "Partitions count from 0.");
      return new TopicPartition(topic, partition);
    }
  }

  @Command(
      name = "transfer-leader",
      description = "Transfer a partition's leadership to another of its replicas.",
      footer = {TRANSFER_EXAMPLE})
  static final class TransferLeader extends OnePartition {
    @Option(
        names = "--to",
        required = true,
        paramLabel = "NODE",
        description =
            "The node that should lead. It must be up, with a replica that has applied its log.")
    private String node = "";

    @Override
    Report execute(Admin admin) {
      admin.transferLeader(target(), node);
      return new Report(
          JsonObject.of(target()).with("leader", node),
          "Node " + node + " leads " + target() + ".");
    }
  }

  @Command(
      name = "trim",
      description = {
        "Delete a partition's records below an offset.",
        "The topic's cleanup.policy must include delete."
      },
      footer = {TRIM_EXAMPLE})
  static final class Trim extends OnePartition {
    @Option(
        names = "--before",
        required = true,
        paramLabel = "OFFSET",
        description = "The first offset to keep, at most the end offset.")
    private long before;

    @Mixin private Confirmation confirmation = new Confirmation();

    @Override
    Report execute(Admin admin) {
      UsageException.check(before >= 0, "Offsets count from 0.");
      confirmation.require("the records below offset " + before + " in " + target());
      long start = admin.trim(target(), before);
      return new Report(
          JsonObject.of(target()).with("startOffset", start),
          "Now " + target() + " starts at offset " + start + ".");
    }
  }
}
