package dev.lockstep.cli.admin;

import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.CompactionTickets;
import dev.lockstep.client.admin.TopicStatus;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Asks for a round of compaction in each partition of a topic. */
@Command(
    name = "compact",
    description = {
      "Start a round of compaction now.",
      "A round waits for every replica of its partition. The request stands until it has run."
    },
    footer = {"  lockstep compact prices --wait --timeout 10m"})
public final class CompactCommand extends AdminCommand {
  @Parameters(paramLabel = "TOPIC", description = "A topic whose cleanup.policy includes compact.")
  private String topic = "";

  @Option(
      names = "--wait",
      description = "Return when it has run. At --timeout, fail and name what holds it.")
  private boolean await;

  @Override
  Report execute(Admin admin) {
    CompactionTickets tickets = admin.compact(topic);
    var json = new JsonObject().with("topic", topic).with("completed", await);
    if (!await) {
      return new Report(
          json,
          "Asked for compaction of %1$s. Follow it with: lockstep topic describe %1$s"
              .formatted(topic));
    }
    TopicStatus status = admin.awaitCompaction(tickets, timeout());
    return new Report(
        json.with("partitions", status.partitions().stream().map(PartitionReports::json).toList()),
        "Compacted " + topic + ".\n\n" + PartitionReports.compactionTable(status.partitions()));
  }
}
