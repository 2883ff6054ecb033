package dev.lockstep.cli.admin;

import static java.util.stream.Collectors.joining;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.admin.TopicSize;
import dev.lockstep.client.admin.TopicStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** How topics are shown. */
final class TopicReports {
  private TopicReports() {}

  static Report created(Topic topic) {
    return new Report(json(topic), "Created topic " + topic.name() + ": " + shape(topic) + ".");
  }

  static Report resized(Topic topic) {
    return new Report(json(topic), "Topic " + topic.name() + " has " + shape(topic) + ".");
  }

  static Report altered(Topic topic, boolean withSettings, boolean withReplicas) {
    var sections = new StringJoiner("\n\n");
    if (withSettings) {
      sections.add(settings(topic).toString());
    }
    if (withReplicas) {
      sections.add(
          "Topic "
              + topic.name()
              + " will have "
              + count(topic.replicas(), "replica")
              + " of each partition.");
    }
    return new Report(json(topic), sections.toString());
  }

  static Report list(List<TopicSize> topics) {
    var table = new Table("NAME", "PARTITIONS", "REPLICAS", "SIZE");
    var json = new ArrayList<JsonObject>();
    for (TopicSize each : topics) {
      Topic topic = each.topic();
      table.addRow(
          topic.name(),
          topic.partitions(),
          topic.replicas(),
          each.bytes().isPresent() ? Units.showBytes(each.bytes().getAsLong()) : "unknown");
      json.add(json(topic).with("bytes", each.bytes()));
    }
    return new Report(new JsonObject().with("topics", json), table.toString());
  }

  static Report describe(TopicStatus status) {
    Topic topic = status.topic();
    String heading = "Topic " + topic.name() + " (" + topic.id() + "): " + shape(topic);
    var sections = new StringJoiner("\n\n").add(heading).add(settings(topic).toString());
    sections.add(PartitionReports.replicationTable(status.partitions()).toString());
    List<String> pinned =
        status.partitions().stream()
            .filter(TopicStatus.Partition::pinned)
            .map(partition -> Integer.toString(partition.partition()))
            .toList();
    if (!pinned.isEmpty()) {
      sections.add(
          (pinned.size() == 1
                  ? "Partition %s is pinned to its nodes. Balancing leaves it alone"
                      .formatted(pinned.get(0))
                  : "Partitions %s are pinned to their nodes. Balancing leaves them alone"
                      .formatted(String.join(", ", pinned)))
              + " until `lockstep partition unpin "
              + topic.name()
              + "`.");
    }
    if (TopicSettings.policyOf(topic.settings()).contains("compact")) {
      sections.add(PartitionReports.compactionTable(status.partitions()).toString());
    }
    String troubles =
        status.partitions().stream()
            .flatMap(partition -> PartitionReports.troubles(topic.name(), partition).stream())
            .collect(joining("\n"));
    if (!troubles.isEmpty()) {
      sections.add(troubles);
    }
    return new Report(
        new JsonObject()
            .with("name", topic.name())
            .with("id", topic.id())
            .with("settings", topic.settings())
            .with("partitions", status.partitions().stream().map(PartitionReports::json).toList()),
        sections.toString());
  }

  private static String shape(Topic topic) {
    return count(topic.partitions(), "partition") + ", " + count(topic.replicas(), "replica");
  }

  private static String count(int count, String noun) {
    return count + " " + noun + (count == 1 ? "" : "s");
  }

  private static Table settings(Topic topic) {
    var table = new Table("SETTING", "VALUE");
    topic.settings().forEach((key, value) -> table.addRow(key, value));
    return table;
  }

  private static JsonObject json(Topic topic) {
    return new JsonObject()
        .with("name", topic.name())
        .with("id", topic.id())
        .with("partitions", topic.partitions())
        .with("replicas", topic.replicas())
        .with("settings", topic.settings());
  }
}
