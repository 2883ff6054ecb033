package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.lockstep.api.v1.AuditEvent;
import dev.lockstep.api.v1.AuditGrpc;
import dev.lockstep.api.v1.ReadAuditLogRequest;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.server.PlainCalls;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.NoReassignmentInProgressException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** Moving replicas and electing leaders. */
abstract class ReassignmentAdminCases extends WithKafkaAdmin {
  @Test
  void aReassignmentChoosesThePreferredLeaderAndAnElectionInstallsIt() throws Exception {
    var partition = new TopicPartition(newTopic(1), 0);
    List<Integer> reversed = Lists.reverse(replicasOf(partition));

    reassign(Map.of(partition, reversed)).get();
    await()
        .atMost(PATIENCE)
        .until(
            () ->
                admin.listPartitionReassignments().reassignments().get().isEmpty()
                    && replicasOf(partition).equals(reversed));
    assertThat(admin.electLeaders(ElectionType.PREFERRED, null).partitions().get().values())
        .allMatch(Optional::isEmpty);

    assertThat(cluster.awaitLeader(partition.topic(), 0)).isEqualTo("n" + reversed.get(0));
    assertRefused(
        admin.electLeaders(ElectionType.UNCLEAN, Set.of(partition)).all(),
        Errors.POLICY_VIOLATION,
        "lockstep cluster recover");
    assertRefused(
        reassign(Map.of(partition, List.of(1, 2))),
        Errors.INVALID_REPLICATION_FACTOR,
        "--replicas");
    assertRefused(
        reassign(Map.of(partition, List.of(1, 2, 9))),
        Errors.INVALID_REPLICA_ASSIGNMENT,
        "no node");
    assertRefused(
        admin.alterPartitionReassignments(Map.of(partition, Optional.empty())).all(),
        Errors.NO_REASSIGNMENT_IN_PROGRESS,
        "");
  }

  @Test
  void replicasMoveWhereTheyAreToldAndArePinnedThere() throws Exception {
    create(new NewTopic("single", 3, (short) 1)).get();
    List<TopicPartition> partitions =
        IntStream.range(0, 3).mapToObj(number -> new TopicPartition("single", number)).toList();
    cluster.log("n1").produce(PlainCalls.batch("single", "kept").build());
    var rotated = new HashMap<TopicPartition, List<Integer>>();
    for (TopicPartition partition : partitions) {
      rotated.put(partition, List.of(replicasOf(partition).get(0) % 3 + 1));
    }

    reassign(rotated).get();

    for (TopicPartition partition : partitions) {
      await().atMost(PATIENCE).until(() -> replicasOf(partition).equals(rotated.get(partition)));
    }
    assertThat(cluster.describe("single")).allMatch(status -> status.getPinned());
    assertThat(readToEnd("single")).extracting(ConsumerRecord::value).containsExactly("kept");
  }

  @Test
  void aCancellationSucceedsOnlyIfTheReplicasStayAsTheyWere() throws Exception {
    create(new NewTopic("pair", 1, (short) 2)).get();
    var partition = new TopicPartition("pair", 0);
    List<Integer> before = replicasOf(partition);
    int newcomer = 1 + 2 + 3 - before.get(0) - before.get(1);
    reassign(Map.of(partition, List.of(before.get(1), newcomer))).get();

    Throwable refusal =
        catchThrowable(
            admin.alterPartitionReassignments(Map.of(partition, Optional.empty())).all()::get);

    // The cancellation races with the move. One that has timed out promises nothing.
    if (refusal == null) {
      await()
          .atMost(PATIENCE)
          .until(() -> admin.listPartitionReassignments().reassignments().get().isEmpty());
      await().atMost(PATIENCE).until(() -> replicasOf(partition), before::equals);
    } else if (refusal.getCause() instanceof NoReassignmentInProgressException) {
      await().atMost(PATIENCE).until(() -> replicasOf(partition).contains(newcomer));
    } else {
      assertThat(refusal).cause().isInstanceOf(RetriableException.class);
    }
    admin.deleteTopics(List.of("pair")).all().get();
  }

  private static KafkaFuture<Void> reassign(Map<TopicPartition, List<Integer>> replicas) {
    return admin
        .alterPartitionReassignments(
            Maps.transformValues(
                replicas, nodes -> Optional.of(new NewPartitionReassignment(nodes))))
        .all();
  }

  @Test
  void anElectionIsAuditedAtTheNodeThatTheClientAsked() throws Exception {
    var partition = new TopicPartition(newTopic(1), 0);
    String other = "n" + replicasOf(partition).get(1);
    cluster.awaitInSync(partition.topic());
    cluster
        .admin(other)
        .transferLeader(
            TransferLeaderRequest.newBuilder().setTopic(partition.topic()).setTo(other).build());

    // A node that has not heard of the transfer yet finds no election needed.
    await()
        .atMost(PATIENCE)
        .ignoreExceptions()
        .until(
            () ->
                admin
                    .electLeaders(ElectionType.PREFERRED, Set.of(partition))
                    .partitions()
                    .get()
                    .get(partition)
                    .isEmpty());

    assertThat(cluster.names())
        .flatMap(
            node ->
                AuditGrpc.newBlockingStub(cluster.channel(node))
                    .readAuditLog(ReadAuditLogRequest.getDefaultInstance())
                    .getEventsList())
        .filteredOn(
            event ->
                event.getRequest().contains(partition.topic())
                    && event.getProtocol().equals("kafka"))
        .extracting(AuditEvent::getAction)
        .contains("TransferLeader");
  }
}
