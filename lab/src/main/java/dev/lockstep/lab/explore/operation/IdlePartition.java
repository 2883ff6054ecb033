package dev.lockstep.lab.explore.operation;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.workload.RunContext;
import java.util.List;
import java.util.Map;

/** A partition that gets no write, and so has no timer, must notice each change all the same. */
final class IdlePartition implements Procedure {
  private static final TopicPartition IDLE = new TopicPartition("idle", 0);
  private static final ByteString VALUE = ByteString.copyFromUtf8("only");

  private long offset;

  @Override
  public void prepare(RunContext context) {
    context.createTopic(IDLE.topic(), 1, InProcessCluster.SEEDS.size(), Map.of());
    transfer(context, RunContext.LEADER);
    context.node(RunContext.FOLLOWER).stop();
    var request = ProduceRequest.newBuilder().setTopic(IDLE.topic()).setAcks(Acks.ACKS_MAJORITY);
    request.addRecordsBuilder().setValue(VALUE);
    offset =
        context.call("its one write", node -> node.log().produce(request.build())).getBaseOffset();
  }

  @Override
  public void perform(RunContext context) {
    context.node(RunContext.FOLLOWER).start();
    transfer(context, RunContext.FOLLOWER);
  }

  @Override
  public void audit(RunContext context) {
    for (String name : InProcessCluster.SEEDS) {
      List<Record> records =
          context
              .waiter()
              .forCall(
                  name + " to serve the idle partition",
                  () -> context.cluster().at(name).read(IDLE, offset + 1));
      if (records.stream()
          .noneMatch(record -> record.getOffset() == offset && record.getValue().equals(VALUE))) {
        context.report(Checker.LOST_WRITE, name + " lacks the idle partition's record.");
      }
    }
  }

  private static void transfer(RunContext context, String to) {
    var request = TransferLeaderRequest.newBuilder().setTopic(IDLE.topic()).setTo(to).build();
    context.call(to + " to lead the idle partition", node -> node.admin().transferLeader(request));
  }
}
