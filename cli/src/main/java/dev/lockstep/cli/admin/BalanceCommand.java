package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import java.util.HashSet;
import java.util.Optional;
import picocli.CommandLine.Command;

@Command(
    name = "balance",
    description = {
      "Transfer each partition's leadership to its preferred replica now, if that is in sync and has applied its log.",
      "The cluster runs this preferred leader election by itself, except after `partition transfer-leader`."
    },
    footer = {"  lockstep cluster balance"})
final class BalanceCommand extends AdminCommand {
  @Override
  Report execute(Admin admin) {
    int moved = 0;
    int waiting = 0;
    // Each has cost the whole timeout once, and is not waited for again.
    var unready = new HashSet<String>();
    for (Topic topic : admin.listTopics()) {
      for (TopicStatus.Partition partition : admin.describeTopic(topic.name()).partitions()) {
        String preferred = partition.preferredLeader();
        if (partition.leader().equals(Optional.of(preferred))) {
          continue;
        }
        if (partition.replicas().stream().anyMatch(r -> r.node().equals(preferred) && r.inSync())
            && !unready.contains(preferred)) {
          if (transfer(admin, new TopicPartition(topic.name(), partition.partition()), preferred)) {
            moved++;
          } else {
            unready.add(preferred);
            waiting++;
          }
        } else {
          waiting++;
        }
      }
    }
    return new Report(
        new JsonObject().with("moved", moved).with("notInSync", waiting),
        "Leaders moved: %s. Preferred replicas not in sync: %s.".formatted(moved, waiting));
  }

  private boolean transfer(Admin admin, TopicPartition partition, String to) {
    try {
      admin.transferLeader(partition, to);
      return true;
    } catch (LockstepException e) {
      if (e.reason() != Reason.NOT_ENOUGH_REPLICAS) {
        throw e;
      }
      terminal().note(e.getMessage());
      return false;
    }
  }
}
