package dev.lockstep.lab.explore.operation;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.invariant.GroupModel;
import dev.lockstep.lab.explore.workload.RunContext;
import java.util.Map;

/** Every replica must go, and none may come back as a part of the next topic with that name. */
final class TopicDeletion implements Procedure {
  private static final TopicPartition SCRATCH = new TopicPartition("scratch", 0);

  private String id = "";

  @Override
  public void prepare(RunContext context) {
    id = create(context);
    var request = ProduceRequest.newBuilder().setTopic(SCRATCH.topic()).setAcks(Acks.ACKS_ALL);
    request.addRecordsBuilder().setValue(ByteString.copyFromUtf8("deleted"));
    context.call("a write to the topic", node -> node.log().produce(request.build()));
  }

  @Override
  public void perform(RunContext context) {
    long group = context.model().names().groupOf(SCRATCH.topic(), SCRATCH.partition());
    var request = DeleteTopicRequest.newBuilder().setName(SCRATCH.topic()).setTopicId(id).build();
    // An attempt that got no answer may have deleted it.
    context.call(
        "the topic to be deleted",
        node ->
            node.succeedsUnless(
                Reason.REASON_UNKNOWN_TOPIC, same -> same.admin().deleteTopic(request)));
    context.await(
        "every replica to be deleted", () -> !context.model().ofGroup(group, GroupModel::isStored));
    create(context);
  }

  @Override
  public void audit(RunContext context) {
    long end =
        context.call(
            "the new topic to serve",
            node -> node.latestOffset(SCRATCH, Isolation.ISOLATION_UNCOMMITTED));
    if (end > 0) {
      context.report(
          Checker.FAILED_WRITE_VISIBLE,
          "A new topic has records of the deleted one with its name.");
    }
  }

  private static String create(RunContext context) {
    return context.createTopic(SCRATCH.topic(), 1, InProcessCluster.SEEDS.size(), Map.of());
  }
}
