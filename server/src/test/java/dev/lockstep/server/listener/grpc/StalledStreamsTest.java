package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.fetch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Stopwatch;
import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.server.LocalCluster;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Streams that open while the log is quiet, and then read nothing of what is written. */
class StalledStreamsTest {
  private static final String TOPIC = "news";
  private static final String MEBIBYTE = "x".repeat(1 << 20);
  private static final int READ_THREADS = 8;
  private static final ConsumeRequest REQUEST =
      ConsumeRequest.newBuilder().addPositions(Position.newBuilder().setTopic(TOPIC)).build();

  @AutoClose private final LocalCluster cluster = LocalCluster.started(1);
  private final long budgetMib = cluster.config("n1").tuning().memoryBudgetBytes() >> 20;

  @AutoClose("shutdownNow")
  private final ManagedChannel narrow =
      NettyChannelBuilder.forTarget(cluster.config("n1").advertise().toString())
          .usePlaintext()
          .flowControlWindow(64 << 10)
          .build();

  private List<Reader> stalled = List.of();
  private final Stopwatch sinceWrite = Stopwatch.createUnstarted();
  private Reader healthy;

  @BeforeEach
  void spendTheBudget() {
    cluster.createTopic(TOPIC, 1, 1);
    cluster.awaitLeader(TOPIC, 0);
    healthy = new Reader(cluster.channel("n1"));
    healthy.resume();
    await().atMost(PATIENCE).until(() -> healthy.messages.get() > 0);
    stalled = Stream.generate(() -> new Reader(narrow)).limit(3 * budgetMib).toList();
    await().atMost(PATIENCE).until(() -> stalled.stream().allMatch(r -> r.messages.get() > 0));

    sinceWrite.start();
    cluster.log("n1").produce(batch(TOPIC, MEBIBYTE).build());

    var absent = REQUEST.toBuilder().setPositions(0, Position.newBuilder().setTopic("absent"));
    await()
        .atMost(PATIENCE)
        .ignoreExceptions()
        .untilAsserted(
            () ->
                assertThat(refusalOf(() -> cluster.log("n1").consume(absent.build()).next()))
                    .returns(REASON_OVERLOADED, refusal -> refusal.getReason()));
  }

  @Test
  void theNodeBuffersLittleMoreThanTheBudgetForThem() {
    // Once the replica has closed, which ends this fetch, a stream has only what was held for it.
    var waiting =
        LogGrpc.newFutureStub(cluster.channel("n1"))
            .fetch(fetch(TOPIC, 0, 1).setMaxWaitMs(30_000).build());
    cluster.admin("n1").deleteTopic(DeleteTopicRequest.newBuilder().setName(TOPIC).build());
    await().atMost(PATIENCE).until(waiting::isDone);
    // Resets can free the budget once in two seconds.
    long rounds = 1 + sinceWrite.elapsed().toSeconds() / 2;
    stalled.forEach(Reader::resume);
    await().atMost(PATIENCE).until(() -> stalled.stream().allMatch(reader -> reader.ended));

    assertThat(stalled.stream().filter(reader -> reader.reset || reader.records.get() > 0).count())
        .isBetween(1L, rounds * (budgetMib + READ_THREADS));
  }

  @Test
  void producersAreUnharmedAndStalledStreamsMakeWayForAHealthyOne() {
    cluster.log("n1").produce(batch(TOPIC, MEBIBYTE).build());

    await().atMost(PATIENCE).until(() -> healthy.records.get() == 2);
    stalled.forEach(Reader::resume);
    await("a reset").atMost(PATIENCE).until(() -> stalled.stream().anyMatch(r -> r.reset));
  }

  /** Takes the first message, which has no records, and no more until it is resumed. */
  private static final class Reader extends ClientCall.Listener<ConsumeResponse> {
    final AtomicInteger messages = new AtomicInteger();
    final AtomicInteger records = new AtomicInteger();
    volatile boolean reset;
    volatile boolean ended;
    private final ClientCall<ConsumeRequest, ConsumeResponse> call;

    Reader(ManagedChannel channel) {
      call = channel.newCall(LogGrpc.getConsumeMethod(), CallOptions.DEFAULT);
      call.start(this, new Metadata());
      call.request(1);
      call.sendMessage(REQUEST);
      call.halfClose();
    }

    void resume() {
      call.request(Integer.MAX_VALUE / 2);
    }

    @Override
    public void onMessage(ConsumeResponse message) {
      message.getPartsList().forEach(p -> records.addAndGet(p.getRecords().getRecordsCount()));
      messages.incrementAndGet();
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      reset = status.getCode() == Status.Code.CANCELLED;
      ended = true;
    }
  }
}
