package dev.lockstep.cli.admin;

import dev.lockstep.cli.terminal.Progress;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.Coordination;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** Checks one partition after another, so that the nodes' disks are left room to serve. */
@Command(
    name = "verify",
    description = {
      "Have every replica read its data again, and compare them.",
      "Exits with 3 if a replica is damaged or differs, or else with 1 if one could not be checked."
          + " --timeout does not cut a check short."
    },
    footer = {"  lockstep verify", "  lockstep verify prices --json"})
public final class VerifyCommand extends AdminCommand {
  @Parameters(
      paramLabel = "TOPIC",
      arity = "0..1",
      description = "Default: every topic, and the coordinators.")
  private @Nullable String topic;

  private final VerifyReport report = new VerifyReport();

  /** After one wait for a leader, the other partitions that have none are not waited for. */
  private boolean leaderWaitTimedOut;

  @Override
  Report execute(Admin admin) {
    List<Topic> topics =
        topic == null ? everything(admin) : List.of(admin.describeTopic(topic).topic());
    long total = topics.stream().mapToLong(Topic::partitions).sum();
    try (Progress progress = Progress.ofItems(terminal(), "Verifying", total)) {
      for (Topic each : topics) {
        for (int partition = 0; partition < each.partitions(); partition++) {
          check(admin, new TopicPartition(each.name(), partition));
          progress.advance(1);
        }
      }
    }
    return report.report();
  }

  /** The state of groups and transactions is no topic in the listing, and exists only once used. */
  private static List<Topic> everything(Admin admin) {
    var topics = new ArrayList<>(admin.listTopics());
    try {
      topics.add(admin.describeTopic(Coordination.TOPIC).topic());
    } catch (LockstepException e) {
      if (e.reason() != Reason.UNKNOWN_TOPIC) {
        throw e;
      }
    }
    return topics;
  }

  private void check(Admin admin, TopicPartition partition) {
    try {
      TopicStatus.Partition status = leaderWaitTimedOut ? describe(admin, partition) : null;
      if (status != null && status.leader().isEmpty()) {
        report.addUnchecked(partition.topic(), status, "There is no leader.");
      } else {
        report.add(partition, admin.verify(partition));
      }
    } catch (LockstepException e) {
      // A topic that was deleted since the listing has nothing left to be wrong.
      if (e.reason() != Reason.UNKNOWN_TOPIC || topic != null) {
        leaderWaitTimedOut |= e.isRetriable();
        report.addUnchecked(partition.topic(), describe(admin, partition), e.getMessage());
      }
    }
  }

  private static TopicStatus.Partition describe(Admin admin, TopicPartition partition) {
    return admin.describeTopic(partition.topic()).partitions().get(partition.partition());
  }
}
