package dev.lockstep.cli.admin;

import static java.util.stream.Collectors.joining;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.admin.TopicStatus.Partition;
import dev.lockstep.client.admin.TopicStatus.Replica;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** How topics are shown. */
final class TopicReports {
  private TopicReports() {}

  static Report created(Topic topic) {
    return new Report(json(topic), "Created topic " + topic.name() + ": " + shape(topic) + ".");
  }

  static Report resized(Topic topic) {
    return new Report(json(topic), "Topic " + topic.name() + " has " + shape(topic) + ".");
  }

  static Report altered(Topic topic) {
    return new Report(json(topic), settings(topic).toString());
  }

  static Report list(List<Topic> topics) {
    var table = new Table("NAME", "PARTITIONS", "REPLICAS");
    topics.forEach(topic -> table.addRow(topic.name(), topic.partitions(), topic.replicas()));
    return new Report(
        new JsonObject().with("topics", topics.stream().map(TopicReports::json).toList()),
        table.toString());
  }

  static Report describe(TopicStatus status) {
    Topic topic = status.topic();
    var table =
        new Table(
            "PARTITION", "LEADER", "PREFERRED", "TERM", "START", "END", "CAN-LOSE", "REPLICA:LAG");
    for (Partition partition : status.partitions()) {
      table.addRow(
          partition.partition(),
          partition.leader().orElse(null),
          partition.preferredLeader(),
          partition.term(),
          orNull(partition.startOffset()),
          orNull(partition.endOffset()),
          partition.failuresTolerated(),
          partition.replicas().stream().map(TopicReports::lag).collect(joining(" ")));
    }
    String heading = "Topic " + topic.name() + " (" + topic.id() + "): " + shape(topic);
    return new Report(
        new JsonObject()
            .with("name", topic.name())
            .with("id", topic.id())
            .with("settings", topic.settings())
            .with("partitions", status.partitions().stream().map(TopicReports::json).toList()),
        heading + "\n\n" + settings(topic) + "\n\n" + table);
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

  private static String lag(Replica replica) {
    if (replica.lag().isEmpty()) {
      return replica.node() + ":down";
    }
    String sync = replica.inSync() ? "" : "(out-of-sync)";
    return replica.node() + ":" + replica.lag().getAsLong() + sync;
  }

  private static JsonObject json(Topic topic) {
    return new JsonObject()
        .with("name", topic.name())
        .with("id", topic.id())
        .with("partitions", topic.partitions())
        .with("replicas", topic.replicas())
        .with("settings", topic.settings());
  }

  private static JsonObject json(Partition partition) {
    return new JsonObject()
        .with("partition", partition.partition())
        .with("leader", partition.leader().orElse(null))
        .with("preferredLeader", partition.preferredLeader())
        .with("term", partition.term())
        .with("startOffset", orNull(partition.startOffset()))
        .with("endOffset", orNull(partition.endOffset()))
        .with("failuresTolerated", partition.failuresTolerated())
        .with("replicas", partition.replicas().stream().map(TopicReports::json).toList());
  }

  private static JsonObject json(Replica replica) {
    return new JsonObject()
        .with("node", replica.node())
        .with("endOffset", orNull(replica.endOffset()))
        .with("lag", orNull(replica.lag()))
        .with("inSync", replica.inSync());
  }

  private static @Nullable Long orNull(OptionalLong value) {
    return value.isPresent() ? value.getAsLong() : null;
  }
}
