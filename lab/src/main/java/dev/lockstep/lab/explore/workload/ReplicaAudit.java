package dev.lockstep.lab.explore.workload;

import dev.lockstep.api.v1.Finding;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.ReplicaCheck;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.PartitionRead.Scope;
import dev.lockstep.lab.history.ReadRecord;
import java.util.Comparator;
import java.util.List;

/** After healing: every node serves, and every replica is read and verified for the checkers. */
public record ReplicaAudit(RunContext context) {
  public void run() {
    context.writeToAll();
    for (String node : context.cluster().running()) {
      // This needs the metadata group, and this node's part in it.
      var request = RegisterProducerRequest.getDefaultInstance();
      context
          .waiter()
          .forCall(
              node + " to register a producer",
              () -> context.cluster().at(node).log().registerProducer(request));
    }
    for (TopicPartition partition : context.layout().all()) {
      context.until(
          "every replica of " + partition + " to be verified", node -> verify(node, partition));
      context.until("every replica of " + partition + " to be read", node -> read(node, partition));
    }
  }

  private boolean verify(Endpoint node, TopicPartition partition) {
    List<ReplicaCheck> checks = node.verify(partition);
    for (ReplicaCheck check : checks) {
      if (check.hasLastRepair()) {
        context.recorder().addDamage(check.getNode(), partition, check.getLastRepair().getDamage());
      } else if (check.getFinding() != Finding.FINDING_SOUND
          && check.getFinding() != Finding.FINDING_UNCHECKED) {
        context.recorder().addDamage(check.getNode(), partition, check.getDetail());
      }
    }
    return checks.stream().allMatch(check -> check.getFinding() == Finding.FINDING_SOUND);
  }

  /** False if a write of unknown outcome has landed in between. */
  private boolean read(Endpoint node, TopicPartition partition) {
    long end = node.latestOffset(partition, Isolation.ISOLATION_UNCOMMITTED);
    PartitionStatus status = node.describe(partition.topic()).get(partition.partition());
    if (status.getLeader().isEmpty()) {
      return false;
    }
    List<ReadRecord> throughKafka =
        context.cluster().kafkaAt(context.cluster().at(status.getLeader())).read(partition);
    // The leader last: compaction goes on, and the others' gaps are judged by what it still has.
    List<PartitionRead> copies =
        status.getReplicasList().stream()
            .map(ReplicaStatus::getNode)
            .sorted(Comparator.comparing(status.getLeader()::equals))
            .map(replica -> copyOf(replica, status, partition, end))
            .toList();
    boolean whole = node.latestOffset(partition, Isolation.ISOLATION_UNCOMMITTED) == end;
    if (whole) {
      copies.forEach(context.recorder()::add);
      context
          .recorder()
          .add(
              new PartitionRead(
                  "A Kafka reader", Scope.REPLICA, partition, /* startOffset= */ 0, throughKafka));
    }
    return whole;
  }

  private PartitionRead copyOf(
      String replica, PartitionStatus status, TopicPartition partition, long end) {
    var scope = replica.equals(status.getLeader()) ? Scope.LEADER : Scope.REPLICA;
    var records =
        context.cluster().at(replica).read(partition, end).stream()
            .map(r -> ReadRecord.of(r.getOffset(), r));
    return new PartitionRead(replica, scope, partition, /* startOffset= */ 0, records.toList());
  }
}
