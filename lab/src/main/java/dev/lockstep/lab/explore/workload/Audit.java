package dev.lockstep.lab.explore.workload;

import com.google.common.collect.Lists;
import dev.lockstep.api.v1.Finding;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.ReplicaCheck;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.explore.cluster.Endpoint;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.Reading;
import java.util.Comparator;
import java.util.List;

/** After healing: every node serves, and every replica is read and verified for the checkers. */
public record Audit(Scene scene) {
  public void run() {
    scene.writeToAll();
    for (String node : scene.cluster().running()) {
      // Takes the metadata group, and this node's part in it.
      scene
          .patience()
          .forCall(
              node + " to register a producer",
              () ->
                  scene
                      .cluster()
                      .at(node)
                      .log()
                      .registerProducer(RegisterProducerRequest.getDefaultInstance()));
    }
    for (TopicPartition partition : scene.layout().all()) {
      scene.until(
          "every replica of " + partition + " to be verified", node -> verify(node, partition));
      scene.until("every replica of " + partition + " to be read", node -> read(node, partition));
    }
  }

  private boolean verify(Endpoint node, TopicPartition partition) {
    List<ReplicaCheck> checks = node.verify(partition);
    for (ReplicaCheck check : checks) {
      if (check.hasLastRepair()) {
        scene.recorder().addDamage(check.getNode(), partition, check.getLastRepair().getDamage());
      } else if (check.getFinding() != Finding.FINDING_SOUND
          && check.getFinding() != Finding.FINDING_UNCHECKED) {
        scene.recorder().addDamage(check.getNode(), partition, check.getDetail());
      }
    }
    return checks.stream().allMatch(check -> check.getFinding() == Finding.FINDING_SOUND);
  }

  /** False if a write of unknown outcome has landed in between. */
  private boolean read(Endpoint node, TopicPartition partition) {
    long end = node.latestOffset(partition, Isolation.ISOLATION_UNCOMMITTED);
    PartitionStatus status = node.describe(partition.topic()).get(partition.partition());
    // The leader last: compaction goes on, and the others' gaps are judged by what it still has.
    List<Reading> copies =
        status.getReplicasList().stream()
            .map(ReplicaStatus::getNode)
            .sorted(Comparator.comparing(status.getLeader()::equals))
            .map(replica -> copyOf(replica, status, partition, end))
            .toList();
    boolean whole =
        !status.getLeader().isEmpty()
            && node.latestOffset(partition, Isolation.ISOLATION_UNCOMMITTED) == end;
    if (whole) {
      copies.forEach(scene.recorder()::add);
    }
    return whole;
  }

  private Reading copyOf(
      String replica, PartitionStatus status, TopicPartition partition, long end) {
    return new Reading(
        replica,
        replica.equals(status.getLeader()) ? Reading.Kind.LEADER : Reading.Kind.REPLICA,
        partition,
        /* startOffset= */ 0,
        Lists.transform(scene.cluster().at(replica).read(partition, end), Audit::entryOf).stream()
            .toList());
  }

  private static Entry entryOf(Record record) {
    return Entry.of(
        record.getOffset(),
        record.getHeadersCount() > 0 ? record.getHeaders(0).getValue().toByteArray() : null,
        record.getKey().toByteArray(),
        record.hasValue() ? record.getValue().toByteArray() : null);
  }
}
