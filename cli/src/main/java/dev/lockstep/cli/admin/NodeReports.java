package dev.lockstep.cli.admin;

import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.ClusterStatus;
import java.util.List;
import java.util.OptionalLong;

/** How the nodes of a cluster are shown. */
final class NodeReports {
  private NodeReports() {}

  /** A node whose disk was replaced has one row, though its old disk is still a member. */
  static Table table(List<ClusterStatus.Node> nodes) {
    var table =
        new Table(
            "NODE",
            "STATE",
            "ADDRESS",
            "PEER-ADDRESS",
            "REPLICAS",
            "LEADERS",
            "RACK",
            "VERSION",
            "DISK-USED",
            "DISK-FREE");
    for (ClusterStatus.Node node : nodes) {
      if (!isRefilled(node, nodes)) {
        table.addRow(
            node.name(),
            state(node),
            node.address(),
            node.peerAddress(),
            node.replicas(),
            node.leaders(),
            node.rack(),
            node.version(),
            size(node.diskUsedBytes()),
            size(node.diskFreeBytes()));
      }
    }
    return table;
  }

  static JsonObject json(ClusterStatus.Node node) {
    return new JsonObject()
        .with("name", node.name())
        .with("incarnation", node.incarnation())
        .with("address", node.address())
        .with("peerAddress", node.peerAddress())
        .with("up", node.up())
        .with("standing", node.standing())
        .with("rack", node.rack())
        .with("version", node.version())
        .with("replicas", node.replicas())
        .with("leaders", node.leaders())
        .with("diskUsedBytes", node.diskUsedBytes())
        .with("diskFreeBytes", node.diskFreeBytes())
        .with(
            "refillingReplicas",
            node.refillingReplicas().isPresent() ? node.refillingReplicas().getAsInt() : null);
  }

  private static boolean isRefilled(ClusterStatus.Node disk, List<ClusterStatus.Node> nodes) {
    return disk.standing() == ClusterStatus.Standing.REPLACED
        && nodes.stream()
            .anyMatch(
                node -> node.name().equals(disk.name()) && node.refillingReplicas().isPresent());
  }

  private static String state(ClusterStatus.Node node) {
    return (node.up() ? "up" : "down")
        + (node.standing() == ClusterStatus.Standing.ACTIVE
            ? ""
            : "," + JsonObject.plain(node.standing()))
        + (node.refillingReplicas().isPresent() ? ",refilling" : "");
  }

  private static String size(OptionalLong bytes) {
    return bytes.isPresent() ? Units.showBytes(bytes.getAsLong()) : "unknown";
  }
}
