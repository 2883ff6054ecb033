package dev.lockstep.lab.explore.operation;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.GetRequest;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.support.Background;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** An empty compacted topic grows while its first keys arrive. It may refuse, but lose no key. */
final class AddPartitions implements Procedure {
  private static final String TOPIC = "prices";
  private static final List<String> KEYS = List.of("tea", "coffee", "milk", "sugar");

  /** Without a fault the topic grows first. With one, the keys arrive in the middle of it. */
  private static final Duration HEAD_START = Duration.ofMillis(500);

  @Override
  public void prepare(RunContext context) {
    context.createTopic(
        TOPIC, 1, InProcessCluster.SEEDS.size(), Map.of("cleanup.policy", "compact"));
    context.until("the topic to start", context::isHealthy);
  }

  @Override
  public void perform(RunContext context) {
    CompletableFuture<Void> grown =
        Background.run(
            "explore-operation",
            () -> context.until("the topic to grow or refuse", AddPartitions::grow));
    context.waiter().within(HEAD_START, grown::isDone);
    for (String key : KEYS) {
      var request = ProduceRequest.newBuilder().setTopic(TOPIC);
      request.addRecordsBuilder().setKey(ByteString.copyFromUtf8(key)).setValue(ByteString.EMPTY);
      context.call("a write of " + key, node -> node.log().produce(request.build()));
    }
    grown.join();
  }

  private static boolean grow(Endpoint node) {
    try {
      node.admin()
          .addPartitions(AddPartitionsRequest.newBuilder().setName(TOPIC).setPartitions(2).build());
      return true;
    } catch (StatusRuntimeException e) {
      return GrpcErrors.detailOf(e).filter(why -> !why.getRetriable()).isPresent();
    }
  }

  @Override
  public void audit(RunContext context) {
    for (String key : KEYS) {
      var request =
          GetRequest.newBuilder().setTopic(TOPIC).setKey(ByteString.copyFromUtf8(key)).build();
      if (!context.call("a look-up of " + key, node -> node.log().get(request)).hasRecord()) {
        context.report(Checker.LOST_LATEST_VALUE, "A look-up does not find the key " + key + ".");
      }
    }
  }
}
