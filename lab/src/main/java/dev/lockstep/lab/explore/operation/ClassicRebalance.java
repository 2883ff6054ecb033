package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.explore.cluster.KafkaEndpoint;
import dev.lockstep.lab.explore.operation.ClassicMember.Share;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.explore.workload.TopicLayout;
import dev.lockstep.lab.history.BankEvent.GroupOffset;
import dev.lockstep.lab.support.Background;
import dev.lockstep.wire.Coordination;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopic;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartition;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;

/**
 * A second member joins a group of Kafka's classic protocol, and each commits for its partition.
 */
final class ClassicRebalance implements Procedure {
  private static final int FETCH_VERSION = 7;

  private final List<ClassicMember> members = new ArrayList<>();

  @Override
  public TopicLayout layout() {
    return TopicLayout.USUAL.withPartitions(2);
  }

  @Override
  public void prepare(RunContext context) {
    context.model().names().expect(Coordination.TOPIC);
    context.callKafka(
        "the coordinators",
        node -> node.findCoordinator(CoordinatorType.GROUP, ClassicMember.GROUP));
    context.until("the coordinators to start", context::isHealthy);
    var first = new ClassicMember(context);
    members.add(first);
    run(context, first, () -> first.committed().isPresent());
  }

  @Override
  public void perform(RunContext context) {
    members.add(new ClassicMember(context));
    // Once one has stopped the other must too, even if a fault has begun another rebalance.
    var settled = new AtomicBoolean();
    Background.forEach(
        "explore-operation",
        members,
        member ->
            run(
                context,
                member,
                () -> settled.get() || (haveCommittedTogether() && !settled.getAndSet(true))));
  }

  private static void run(RunContext context, ClassicMember member, BooleanSupplier done) {
    context.until(
        "the group to rebalance and commit",
        node -> {
          if (done.getAsBoolean()) {
            return true;
          }
          member.step(context.cluster().kafkaAt(node));
          return done.getAsBoolean();
        });
  }

  private boolean haveCommittedTogether() {
    var generations =
        members.stream().map(member -> member.committed().map(Share::generation)).toList();
    return generations.get(0).isPresent() && generations.get(0).equals(generations.get(1));
  }

  @Override
  public void audit(RunContext context) {
    checkOwners(context);
    ClassicMember first = members.get(0);
    if (context.callKafka(
        "an answer to an outdated commit", node -> first.commit(node, first.shares().get(0)))) {
      context.report(
          Checker.OFFSET_MOVED_BACK, "A commit of the group's first generation was taken.");
    }
    long from = context.recorder().now();
    for (var offset : context.callKafka("the group's offsets", ClassicRebalance::fetchOffsets)) {
      context
          .recorder()
          .add(
              new GroupOffset(
                  ClassicMember.GROUP,
                  layout().all().get(offset.partitionIndex()),
                  offset.committedOffset(),
                  /* fetched= */ true,
                  from,
                  context.recorder().now()));
    }
  }

  private void checkOwners(RunContext context) {
    var owners = new HashMap<List<Integer>, String>();
    for (Share share : members.stream().flatMap(member -> member.shares().stream()).toList()) {
      for (int partition : share.partitions()) {
        String other = owners.put(List.of(share.generation(), partition), share.memberId());
        if (other != null && !other.equals(share.memberId())) {
          context.report(
              Checker.TWO_OWNERS,
              "Partition %s of %s was given to %s too.".formatted(partition, share, other));
        }
      }
    }
  }

  private static List<OffsetFetchResponsePartition> fetchOffsets(KafkaEndpoint node) {
    var topic =
        new OffsetFetchRequestTopic().setName(TopicLayout.TOPIC).setPartitionIndexes(List.of(0, 1));
    var request =
        new OffsetFetchRequestData().setGroupId(ClassicMember.GROUP).setTopics(List.of(topic));
    OffsetFetchResponseData answer =
        node.call(request, FETCH_VERSION, OffsetFetchResponseData.class);
    node.check(answer.errorCode());
    List<OffsetFetchResponsePartition> offsets = answer.topics().get(0).partitions();
    offsets.forEach(offset -> node.check(offset.errorCode()));
    return offsets;
  }
}
