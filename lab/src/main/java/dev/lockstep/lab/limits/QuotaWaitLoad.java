package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.SetQuotaRequest;
import dev.lockstep.api.v1.Traffic;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractResponse;

/** How long a node holds a call, for its caller's quota. */
final class QuotaWaitLoad {
  private static final int SLOWED = 30;
  private static final int BYTES_PER_SECOND = 10_000;

  /** A second is saved up, and the rest is more than a call would wait. */
  private static final int DEBT_BYTES = 8 * BYTES_PER_SECOND;

  /** The last version of Kafka's Fetch that takes a topic's name. */
  private static final int FETCH_BY_NAME = 12;

  private QuotaWaitLoad() {}

  static void run(Target target) {
    for (Traffic traffic : List.of(Traffic.TRAFFIC_PRODUCE, Traffic.TRAFFIC_FETCH)) {
      target.cluster.grpc.call(
          AccessGrpc.getSetQuotaMethod(),
          SetQuotaRequest.newBuilder()
              .setCaller(Target.nameOf(SLOWED))
              .setTraffic(traffic)
              .setBytesPerSecond(BYTES_PER_SECOND)
              .build());
    }
    ManagedChannel slowed = target.channelOf(SLOWED);
    ProduceRequest large =
        Topics.writeTo(target.partition).addRecords(Sizes.recordWith(DEBT_BYTES)).build();
    Runnable writeLarge = () -> GrpcCalls.once(slowed, LogGrpc.getProduceMethod(), large);
    expectLongestWait(target, writeLarge, () -> passes(() -> target.write(slowed)));
    expectLongestWait(target, writeLarge, () -> writesOnNewConnection(target));

    long ofLarge =
        GrpcCalls.once(target.channelOf(0), LogGrpc.getProduceMethod(), large).getBaseOffset();
    long ofSmall = target.write(target.channelOf(0));
    Runnable readLarge = () -> fetch(target, ofLarge);
    expectLongestWait(target, readLarge, () -> passes(() -> fetch(target, ofSmall)));
    expectLongestWait(target, readLarge, () -> readsOnNewConnection(target, ofSmall));
  }

  /** Calls are refused until the debt is down to 5 s, and the next one waits for that long. */
  private static void expectLongestWait(Target target, Runnable incurDebt, BooleanSupplier passes) {
    incurDebt.run();
    Checks.expect(!passes.getAsBoolean(), "a call to be refused");
    target.write(target.channelOf(0));
    Stopwatch time = Stopwatch.createUnstarted();
    target.await(
        "a call to pass",
        () -> {
          time.reset().start();
          return passes.getAsBoolean();
        });
    Checks.expectLasted(time, Duration.ofMillis(4500), Duration.ofMillis(1500), "a call");
  }

  private static boolean passes(Runnable call) {
    try {
      call.run();
      return true;
    } catch (StatusRuntimeException e) {
      Checks.expect(String.valueOf(e.getMessage()).contains("over its quota"), "no " + e);
      return false;
    }
  }

  /** One batch. */
  private static void fetch(Target target, long offset) {
    var request =
        FetchRequest.newBuilder()
            .setPosition(target.partition.toBuilder().setOffset(offset))
            .setMaxBytes(1);
    FetchResponse page =
        GrpcCalls.once(target.channelOf(SLOWED), LogGrpc.getFetchMethod(), request.build());
    Checks.expectCount(page.getRecordsCount(), 1, "record");
  }

  private static boolean readsOnNewConnection(Target target, long offset) {
    var partition =
        new FetchRequestData.FetchPartition()
            .setPartition(target.partition.getPartition())
            .setFetchOffset(offset)
            .setPartitionMaxBytes(1);
    var topic =
        new FetchRequestData.FetchTopic()
            .setTopic(target.partition.getTopic())
            .setPartitions(List.of(partition));
    try (KafkaConnection connection = target.newKafkaConnection(SLOWED)) {
      var answer =
          (FetchResponseData)
              connection
                  .exchangeUnlessClosed(
                      new FetchRequestData().setTopics(List.of(topic)), FETCH_BY_NAME)
                  .orElseThrow()
                  .data();
      boolean read =
          answer.responses().stream()
              .flatMap(each -> each.partitions().stream())
              .anyMatch(each -> each.records() != null && each.records().sizeInBytes() > 0);
      Checks.expect(read || answer.throttleTimeMs() > 0, "the time to wait, but got " + answer);
      return read;
    }
  }

  private static boolean writesOnNewConnection(Target target) {
    try (KafkaConnection connection = target.newKafkaConnection(SLOWED)) {
      AbstractResponse answer =
          connection
              .exchangeUnlessClosed(KafkaWrites.smallWriteTo(target.partition), KafkaWrites.VERSION)
              .orElseThrow();
      if (!answer.errorCounts().containsKey(Errors.NONE)) {
        Checks.expect(answer.throttleTimeMs() > 0, "the time to wait, but got " + answer);
        return false;
      }
      target.noteAcknowledged(KafkaWrites.offsetIn(answer));
      return true;
    }
  }
}
