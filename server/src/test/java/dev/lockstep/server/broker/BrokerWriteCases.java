package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_TOPIC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Writes, alone and in a pipeline. */
abstract class BrokerWriteCases extends WithBroker {
  private static final ReadOptions ENCODED =
      new ReadOptions(0, /* encoded= */ true, Isolation.ISOLATION_COMMITTED);

  @Test
  void aBatchIsFetchedAsItWasProduced() {
    createTopic("orders");
    Write write = write("orders", "paid", "shipped");

    assertThat(produce(root, write).baseOffset()).isZero();

    assertThat(valuesIn("orders")).containsExactly("paid", "shipped");
    Page stored = fetch(root, "orders", 0, ENCODED, 0).join();
    assertThat(stored.nextOffset()).isEqualTo(2);
    assertThat(stored.batches())
        .singleElement()
        .extracting(batch -> batch.getBatch().getPayload())
        .isEqualTo(write.encoded().orElseThrow().getPayload());
  }

  @Test
  void aPipelineKeepsItsOrderWhileTheMetadataCatchesUp() {
    createTopic("ordered");

    try (ProduceApi.Pipeline pipeline = broker.produce().openPipeline(root, revoked -> {})) {
      var waiting = pipeline.write(List.of(write("absent", "lost"), write("ordered", "first")));
      var behind = pipeline.write(List.of(write("ordered", "second")));

      assertThat(refusalOf(waiting.get(0)::join).getReason()).isEqualTo(REASON_UNKNOWN_TOPIC);
      assertThat(behind.get(0).join().baseOffset()).isEqualTo(1);
    }
    assertThat(valuesIn("ordered")).containsExactly("first", "second");
  }

  @Test
  void onlyANativeStreamWithABacklogWaitsForTheBulkBudget() {
    createTopic("bulk");
    Write large = write("bulk", "x".repeat(600 << 10));
    ByteBudget budget = root.quota().bulkWrites();
    budget.charge(budget.limitBytes());
    CompletableFuture<?> afterLarge;
    try (ProduceApi.Pipeline pipeline = broker.produce().openPipeline(root, revoked -> {})) {
      try {
        assertThat(roomAfter(pipeline, write("bulk", "small")))
            .succeedsWithin(Duration.ofMinutes(1));
        assertThat(roomAfter(pipeline, as(large, Acks.ACKS_ALL, EnlistMode.NATIVE)))
            .succeedsWithin(Duration.ofMinutes(1));
        assertThat(roomAfter(pipeline, as(large, Acks.ACKS_MAJORITY, EnlistMode.KAFKA_ADD)))
            .succeedsWithin(Duration.ofMinutes(1));
        afterLarge = roomAfter(pipeline, large);
        assertThat(afterLarge).isNotDone();
      } finally {
        budget.release(budget.limitBytes());
      }
      afterLarge.join();
    }
    await().until(() -> budget.hasRoomBeside(1 - budget.limitBytes()));
  }

  private static CompletableFuture<?> roomAfter(ProduceApi.Pipeline pipeline, Write write) {
    pipeline.write(List.of(write)).get(0).handle((result, failure) -> true).join();
    var room = new CompletableFuture<Boolean>();
    pipeline.whenRoom(() -> room.complete(true));
    return room;
  }

  private static Write as(Write write, Acks acks, EnlistMode mode) {
    return new Write(
        write.topic(),
        write.topicId(),
        write.partition(),
        write.records(),
        write.encoded(),
        write.producer(),
        write.condition(),
        write.transactionalId(),
        acks,
        mode,
        write.requestBytes());
  }
}
