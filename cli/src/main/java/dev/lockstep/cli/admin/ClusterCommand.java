package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.options.CommandGroup;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.ClusterStatus.TroubledPartition;
import java.util.List;
import java.util.StringJoiner;
import picocli.CommandLine.Command;

/** The subcommands of {@code lockstep cluster}. */
@Command(
    name = "cluster",
    description = "Inspect the cluster, change its nodes, and control its moves.",
    subcommands = {
      ClusterCommand.Status.class,
      BalanceCommand.class,
      ClusterMoveCommands.ListMoves.class,
      ClusterMoveCommands.CancelMoves.class,
      ClusterMoveCommands.Throttle.class,
      ClusterMoveCommands.PauseBalancing.class,
      ClusterMoveCommands.ResumeBalancing.class,
      DecommissionCommand.class,
      EvictCommand.class,
      RecoverCommand.class
    },
    footer = {"  lockstep cluster status"})
public final class ClusterCommand extends CommandGroup {

  @Command(
      name = "status",
      description = "Show the nodes and the health of the partitions.",
      footer = {"  lockstep cluster status --servers log1.example.com:9401"})
  static final class Status extends AdminCommand {
    private static final int MAX_TROUBLED_SHOWN = 20;

    @Override
    Report execute(Admin admin) {
      ClusterStatus cluster = admin.describeCluster();
      return new Report(json(cluster), text(cluster));
    }

    private static String text(ClusterStatus cluster) {
      Table nodes = NodeReports.table(cluster.nodes());
      return """
      Cluster     %s
      Controller  %s
      Topics      %s
      Partitions  %s (%s without a leader, %s under-replicated, %s at risk, %s damaged or abstaining, %s held)%s

      %s%s%s%s\
      """
          .formatted(
              cluster.clusterId(),
              cluster.controller().orElse("none"),
              cluster.topics(),
              cluster.partitions(),
              cluster.leaderlessPartitions(),
              cluster.underReplicatedPartitions(),
              cluster.atRiskPartitions(),
              cluster.damagedPartitions(),
              cluster.heldPartitions(),
              scopeOfCounts(cluster),
              nodes,
              cluster.moves().isEmpty() ? "" : "\n\n" + MoveReports.table(cluster.moves()),
              risk(cluster),
              troubles(cluster.troubled()));
    }

    /** The counts can exceed the number of partitions that stands before them. */
    private static String scopeOfCounts(ClusterStatus cluster) {
      int counted =
          cluster.leaderlessPartitions()
              + cluster.underReplicatedPartitions()
              + cluster.atRiskPartitions()
              + cluster.damagedPartitions()
              + cluster.heldPartitions();
      return counted == 0
          ? ""
          : "\n            The counts in brackets include the partitions of @coordinators, which hold consumer groups and transactions.";
    }

    private static String risk(ClusterStatus cluster) {
      if (cluster.atRiskPartitions() == 0) {
        return "";
      }
      return "\n\nThe partitions at risk have no replica to spare."
          + (cluster.nodes().size() < 3
              ? " Those of consumer groups and transactions stay so until the cluster has three nodes."
              : "");
    }

    private static String troubles(List<TroubledPartition> troubled) {
      var lines = new StringJoiner("\n", "\n\n", "").setEmptyValue("");
      troubled.stream()
          .limit(MAX_TROUBLED_SHOWN)
          .flatMap(one -> PartitionReports.troubles(one.topic(), one.status()).stream())
          .forEach(lines::add);
      if (troubled.size() > MAX_TROUBLED_SHOWN) {
        lines.add("There are more. See them with --json, or describe each topic.");
      }
      return lines.toString();
    }

    private static JsonObject json(ClusterStatus cluster) {
      return new JsonObject()
          .with("clusterId", cluster.clusterId())
          .with("controller", cluster.controller())
          .with("topics", cluster.topics())
          .with("partitions", cluster.partitions())
          .with("leaderlessPartitions", cluster.leaderlessPartitions())
          .with("underReplicatedPartitions", cluster.underReplicatedPartitions())
          .with("atRiskPartitions", cluster.atRiskPartitions())
          .with("damagedPartitions", cluster.damagedPartitions())
          .with("heldPartitions", cluster.heldPartitions())
          .with("nodes", cluster.nodes().stream().map(NodeReports::json).toList())
          .with("moves", cluster.moves().stream().map(MoveReports::json).toList())
          .with("troubled", cluster.troubled().stream().map(Status::json).toList());
    }

    private static JsonObject json(TroubledPartition troubled) {
      return PartitionReports.json(troubled.status()).with("topic", troubled.topic());
    }
  }
}
