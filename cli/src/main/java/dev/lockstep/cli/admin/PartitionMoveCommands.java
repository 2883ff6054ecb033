package dev.lockstep.cli.admin;

import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.MoveAdmin;
import dev.lockstep.client.records.TopicPartition;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The subcommands of {@code lockstep partition} that decide where a partition is stored. */
final class PartitionMoveCommands {
  static final String MOVE_EXAMPLE = "  lockstep partition move orders 0 --to n4,n1,n2";

  private PartitionMoveCommands() {}

  @Command(
      name = "move",
      description = {
        "Move a partition's replicas to the nodes named, and pin it there.",
        "The partition stays in use, and the move continues if the command is interrupted. Balancing then leaves it alone until `partition unpin`. Naming its present nodes only pins it."
      },
      footer = {MOVE_EXAMPLE, "  lockstep partition move orders 0 --to n4,n1,n2 --no-wait"})
  static final class Move extends PartitionCommand.OnePartition {
    @Option(
        names = "--to",
        required = true,
        split = ",",
        hideParamSyntax = true,
        paramLabel = "NODE,...",
        description = "A node for each replica, the preferred leader first.")
    private List<String> nodes = new ArrayList<>();

    @Option(
        names = "--ignore-racks",
        description = "Allow more of the replicas to share a rack than do now.")
    private boolean ignoreRacks;

    @Option(names = "--no-wait", description = "Return once it has begun.")
    private boolean detach;

    @Override
    Report execute(Admin admin) {
      nodes = nodes.stream().map(String::strip).toList();
      if (ignoreRacks) {
        admin.moves().startIgnoringRacks(target(), nodes);
      } else {
        admin.moves().start(target(), nodes);
      }
      JsonObject json = JsonObject.of(target()).with("nodes", nodes).with("finished", !detach);
      String names = String.join(", ", nodes);
      if (detach) {
        return new Report(
            json,
            "Moving %s to %s. Follow it with: lockstep cluster moves".formatted(target(), names));
      }
      List<String> reached;
      try (var progress = new MoveProgress(terminal())) {
        reached = admin.moves().await(target(), progress::show);
      }
      if (!reached.equals(nodes)) {
        throw new CommandFailure(
            "The move has ended with %s on %s. It was cancelled, or a node that was to get a replica was full, leaving, or down for 30 s."
                .formatted(target(), String.join(", ", reached)));
      }
      return new Report(json, "Now %s is pinned to %s.".formatted(target(), names));
    }
  }

  @Command(
      name = "cancel-move",
      description = {
        "Stop a partition's move, and leave its replicas where they were.",
        "Cancelling a move that balances the nodes also pauses balancing for an hour. A repair, a decommission and a change of the replication factor cannot be cancelled here."
      },
      footer = {"  lockstep partition cancel-move orders 0"})
  static final class Cancel extends PartitionCommand.OnePartition {
    @Override
    Report execute(Admin admin) {
      MoveAdmin.Cancellation outcome = admin.moves().cancel(target());
      JsonObject json =
          MoveReports.withPause(
              JsonObject.of(target()).with("result", outcome.result()),
              outcome.balancingPausedUntil());
      String pause = MoveReports.pause(outcome.balancingPausedUntil());
      return switch (outcome.result()) {
        case CANCELLED ->
            new Report(
                json, "Cancelled. The replicas of " + target() + " stay where they were." + pause);
        case NOT_MOVING -> new Report(json, "No move of " + target() + " is under way." + pause);
        case TOO_LATE ->
            new Report(
                json,
                "The new replicas of "
                    + target()
                    + " were voting already, so the move is completed."
                    + pause,
                ExitCode.SOFTWARE,
                "It was too late to cancel. To go back, use: lockstep partition move");
      };
    }
  }

  @Command(
      name = "unpin",
      description = "Let balancing move a partition again, after `partition move`.",
      footer = {"  lockstep partition unpin orders 0", "  lockstep partition unpin orders"})
  static final class Unpin extends AdminCommand {
    @Parameters(index = "0", paramLabel = "TOPIC", description = "The topic's name.")
    private String topic = "";

    @Parameters(
        index = "1",
        arity = "0..1",
        paramLabel = "P",
        description = "The partition, counted from 0. Default: all.")
    private @Nullable Integer partition;

    @Override
    Report execute(Admin admin) {
      JsonObject json =
          new JsonObject().with("topic", topic).with("partition", partition).with("pinned", false);
      if (partition == null) {
        admin.moves().unpin(topic);
        return new Report(json, "Balancing may move any partition of " + topic + ".");
      }
      UsageException.check(partition >= 0, "Partitions count from 0.");
      var target = new TopicPartition(topic, partition);
      admin.moves().unpin(target);
      return new Report(json, "Balancing may move " + target + ".");
    }
  }
}
