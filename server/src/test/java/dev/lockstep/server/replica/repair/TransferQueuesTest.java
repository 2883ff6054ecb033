package dev.lockstep.server.replica.repair;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class TransferQueuesTest {
  @Test
  void aQueuedMoveThatComesToReplaceALostReplicaRunsAtOnceAndHoldsUpNoOtherRepair() {
    var throttled = new CompletableFuture<Void>();
    var begun = new CompletableFuture<Void>();
    var repaired = new CompletableFuture<Void>();
    var runs = new AtomicInteger();
    TransferKind before = kindOfRequestedMoveFrom(Standing.ACTIVE);
    try (var queues = new TransferQueues(1)) {
      try {
        queues.add(1, before, throttled::join);
        queues.add(
            2,
            before,
            () -> {
              runs.incrementAndGet();
              begun.complete(null);
              throttled.join();
            });

        queues.reclassify(group -> group == 2 ? kindOfRequestedMoveFrom(Standing.ABSENT) : before);
        assertThat(begun).succeedsWithin(PATIENCE);

        queues.add(3, TransferKind.REPAIR, () -> repaired.complete(null));
        assertThat(repaired).succeedsWithin(PATIENCE);
      } finally {
        throttled.complete(null);
      }
    }
    assertThat(runs).hasValue(1);
  }

  private static TransferKind kindOfRequestedMoveFrom(Standing leaver) {
    TopicRecord.Builder topic = TopicRecord.newBuilder().setName("orders");
    topic.addPartitionsBuilder().addReplicas("a@1").addTarget("b@1").setRequested(true);
    var members =
        ImmutableSortedMap.of(
            "a@1",
            Member.newBuilder().setStanding(leaver).build(),
            "b@1",
            Member.getDefaultInstance());
    return TransferKind.of(
        new Partition(topic.build(), 0),
        new ClusterMetadata(
            members, ImmutableSet.of(), ImmutableSortedMap.of("orders", topic.build()), 1));
  }
}
