package dev.lockstep.client.admin;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.lockstep.client.admin.TopicStatus.Compaction;
import dev.lockstep.client.admin.TopicStatus.Partition;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.wire.UserText;
import io.grpc.Deadline;
import java.time.Duration;
import java.util.List;

/** Watches a topic until the rounds asked for have run, or says what they are waiting for. */
record CompactionWait(Admin admin, ClusterClient cluster, CompactionTickets asked) {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

  TopicStatus await(Duration timeout) {
    Deadline deadline = Deadline.after(NANOSECONDS.convert(timeout), NANOSECONDS);
    String name = asked.topic().name();
    while (true) {
      TopicStatus status = admin.describeTopic(name);
      if (!status.topic().id().equals(asked.topic().id())) {
        throw ErrorTranslator.deleted(name);
      }
      List<Partition> pending = status.partitions().stream().filter(this::isPending).toList();
      if (pending.isEmpty()) {
        return status;
      } else if (deadline.isExpired()) {
        throw ErrorTranslator.timedOut(
            timeout, new LockstepException(Reason.TIMED_OUT, explain(pending)));
      }
      cluster.pause(POLL_INTERVAL);
    }
  }

  private boolean isPending(Partition partition) {
    return partition.partition() < asked.tickets().size()
        && partition.compaction().completedTicket() < asked.tickets().get(partition.partition());
  }

  private String explain(List<Partition> pending) {
    Partition worst =
        pending.stream().filter(CompactionWait::isStuck).findFirst().orElse(pending.get(0));
    return "Compaction of %s %s. Partitions not done: %s of %s. The request stands."
        .formatted(
            new TopicPartition(asked.topic().name(), worst.partition()),
            stateOf(worst),
            pending.size(),
            asked.tickets().size());
  }

  private static boolean isStuck(Partition partition) {
    return !partition.compaction().blockedBy().isEmpty()
        || partition.compaction().failure().isPresent()
        || partition.leader().isEmpty();
  }

  private static String stateOf(Partition partition) {
    Compaction compaction = partition.compaction();
    if (!compaction.blockedBy().isEmpty()) {
      return "is held by %s, and goes on once every replica is up and has caught up"
          .formatted(String.join(" and ", compaction.blockedBy()));
    } else if (compaction.failure().isPresent()) {
      return "failed, and will be tried again: " + UserText.quote(compaction.failure().get());
    } else if (partition.leader().isEmpty()) {
      return "waits for the partition to have a leader";
    }
    return compaction.running() ? "is still running" : "has yet to begin";
  }
}
