package dev.lockstep.lab.workload;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.ReplicaCheck;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.lockstep.PartitionReader;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.Recorder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads and verifies every replica of a cluster that nobody writes to any more. */
record FinalReads(Lockstep client, Recorder recorder, LivenessMonitor liveness) {
  /** Returns the end offset of each partition that is in sync and compacted. */
  Map<TopicPartition, Long> awaitIdle() {
    var ends = new HashMap<TopicPartition, Long>();
    for (TopicPartition partition : WorkloadTopics.PARTITIONS) {
      liveness.await(partition + " to be in sync and clean", () -> isIdle(partition, ends));
    }
    return ends;
  }

  private boolean isIdle(TopicPartition partition, Map<TopicPartition, Long> ends) {
    long end = ConditionalWriter.queryEndOffset(client, partition, recorder);
    TopicStatus.Partition status = WorkloadTopics.describe(client, partition);
    boolean idle =
        status.replicas().stream().allMatch(r -> r.inSync() && r.endOffset().orElse(-1) == end)
            && (!WorkloadTopics.policyOf(partition).compacted()
                || status.compaction().cleanedOffset() == end);
    if (idle) {
      ends.put(partition, end);
    }
    return idle;
  }

  void verifyCopies(TopicPartition partition) {
    liveness.await("every replica of " + partition + " to be verified", () -> verify(partition));
  }

  void readCopies(TopicPartition partition) {
    verifyCopies(partition);
    for (String node : Cluster.NODES) {
      liveness.await(node + " to serve " + partition, () -> readCopy(partition, node));
    }
  }

  private boolean verify(TopicPartition partition) {
    List<ReplicaCheck> checks = client.admin().verify(partition);
    checks.stream()
        .filter(check -> check.finding().isFault())
        .forEach(check -> recorder.addDamage(check.node(), partition, check.detail()));
    return checks.stream().allMatch(check -> check.finding() == ReplicaCheck.Finding.SOUND);
  }

  private boolean readCopy(TopicPartition partition, String node) {
    TopicStatus.Partition status = WorkloadTopics.describe(client, partition);
    boolean leads = status.leader().orElseThrow().equals(node);
    try (var reader =
        new PartitionReader(node, client.consumer().replica(node), partition, recorder::add)) {
      reader.readTo(status.endOffset().orElseThrow());
      recorder.add(
          reader.reading(leads ? PartitionRead.Scope.LEADER : PartitionRead.Scope.REPLICA));
      return true;
    }
  }
}
