package dev.lockstep.cli.admin;

import dev.lockstep.cli.options.CommandGroup;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.records.TopicPartition;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The subcommands of {@code lockstep partition}. */
@Command(
    name = "partition",
    description = "Act on one partition.",
    subcommands = PartitionCommand.TransferLeader.class,
    footer = {"%nExamples:", PartitionCommand.EXAMPLE})
public final class PartitionCommand extends CommandGroup {
  static final String EXAMPLE = "  lockstep partition transfer-leader orders 0 --to n2";

  @Command(
      name = "transfer-leader",
      description = "Hand a partition's leadership to another of its replicas.",
      footer = {"%nExamples:", EXAMPLE})
  static final class TransferLeader extends AdminCommand {
    @Parameters(index = "0", paramLabel = "TOPIC", description = "The topic's name.")
    private String topic = "";

    @Parameters(index = "1", paramLabel = "P", description = "The partition, counted from 0.")
    private int partition;

    @Option(
        names = "--to",
        required = true,
        paramLabel = "NODE",
        description = "The node that should lead. It must hold a replica and be up.")
    private String node = "";

    @Override
    Report execute(Admin admin) {
      UsageException.check(partition >= 0, "Partitions count from 0.");
      var target = new TopicPartition(topic, partition);
      admin.transferLeader(target, node);
      return new Report(
          new JsonObject().with("topic", topic).with("partition", partition).with("leader", node),
          "Node " + node + " leads " + target + ".");
    }
  }
}
