package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.cluster.KafkaEndpoint;
import dev.lockstep.lab.explore.workload.RunContext;
import java.util.List;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignablePartition;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignableTopic;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * The cancellation races with the move. If it is answered with success, the replicas must stay
 * where they were.
 */
final class Reassignment implements Procedure {
  /** By Kafka's node ids. */
  private static final List<Integer> TARGET = List.of(3, 4, 1);

  private static final List<String> TARGET_NODES = List.of("n1", "n3", InProcessCluster.SPARE);

  @Override
  public void prepare(RunContext context) {
    context.addSpare();
  }

  @Override
  public void perform(RunContext context) {
    start(context);
    if (context.callKafka("an answer to the cancellation", Reassignment::cancel)) {
      context.awaitPlacement(
          "the replicas to stay where they were", InProcessCluster.SEEDS::equals);
    }
    start(context);
    context.awaitPlacement("the replica to reach the spare", TARGET_NODES::equals);
  }

  private static void start(RunContext context) {
    context.callKafka(
        "the reassignment to be taken",
        node -> {
          short code = reassign(node, TARGET);
          node.check(code);
          return code;
        });
  }

  /** Returns false if it came too late, or an earlier attempt's answer was lost. */
  private static boolean cancel(KafkaEndpoint node) {
    short code = reassign(node, null);
    if (code == Errors.NO_REASSIGNMENT_IN_PROGRESS.code()) {
      return false;
    }
    node.check(code);
    return true;
  }

  /** Returns the partition's error code. Only the controller gets that far. */
  private static short reassign(KafkaEndpoint node, @Nullable List<Integer> replicas) {
    var partition =
        new ReassignablePartition()
            .setPartitionIndex(RunContext.FIRST.partition())
            .setReplicas(replicas);
    var topic =
        new ReassignableTopic().setName(RunContext.FIRST.topic()).setPartitions(List.of(partition));
    var request = new AlterPartitionReassignmentsRequestData().setTopics(List.of(topic));
    var answer =
        node.call(request, /* version= */ 0, AlterPartitionReassignmentsResponseData.class);
    node.check(answer.errorCode());
    return answer.responses().get(0).partitions().get(0).errorCode();
  }
}
