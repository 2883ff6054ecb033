package dev.lockstep.lab.chaos;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.ReplicaCheck;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Reading;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.rig.LockstepReader;
import dev.lockstep.lab.system.Cluster;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The last look at a cluster that nobody writes to any more. */
record Audit(Lockstep client, Recorder recorder, Healing healing) {
  /** Returns the end offset of each partition that has come to rest. */
  Map<TopicPartition, Long> settle() {
    var ends = new HashMap<TopicPartition, Long>();
    for (TopicPartition partition : Topics.PARTITIONS) {
      healing.await(
          partition + " to be in sync and clean",
          () -> {
            long end = Racer.askForEnd(client, partition, recorder);
            TopicStatus.Partition status = Topics.describe(client, partition);
            boolean resting =
                status.replicas().stream()
                        .allMatch(r -> r.inSync() && r.endOffset().orElse(-1) == end)
                    && (!Topics.policyOf(partition).compacted()
                        || status.compaction().cleanedOffset() == end);
            if (resting) {
              ends.put(partition, end);
            }
            return resting;
          });
    }
    return ends;
  }

  void verifyCopies(TopicPartition partition) {
    healing.await("every replica of " + partition + " to be verified", () -> verify(partition));
  }

  void readCopies(TopicPartition partition) {
    verifyCopies(partition);
    for (String node : Cluster.NODES) {
      healing.await(node + " to serve " + partition, () -> readCopy(partition, node));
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
    TopicStatus.Partition status = Topics.describe(client, partition);
    boolean leads = status.leader().orElseThrow().equals(node);
    try (var reader =
        new LockstepReader(node, client.consumer().replica(node), partition, recorder::add)) {
      reader.readTo(status.endOffset().orElseThrow());
      recorder.add(reader.reading(leads ? Reading.Kind.LEADER : Reading.Kind.REPLICA));
      return true;
    }
  }
}
