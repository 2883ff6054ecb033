package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.Waiting;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.wire.Limits;
import io.grpc.ManagedChannel;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.message.ProduceRequestData;

/** The calls that one caller, or one connection, has open or makes in a second. */
final class CallLoads {
  /** Three nodes on two cores cannot take the default's 50,000 writes a second. */
  static final int RATE = 200;

  private static final int CALLS = CallerLimits.DEFAULT.calls();
  private static final int CALLS_PER_CONNECTION = 1024;
  private static final int KAFKA_WRITES = 64;

  private CallLoads() {}

  /** Reads that wait, and that another caller's record then ends. */
  static void ofCaller(Target target) {
    long end = target.cluster.topics.endOf(target.partition);
    FetchRequest read =
        FetchRequest.newBuilder()
            .setPosition(target.partition.toBuilder().setOffset(end))
            .setReplica(target.node)
            .setMaxWaitMs(Limits.MAX_FETCH_WAIT_MILLIS)
            .build();
    List<ManagedChannel> channels =
        Stream.generate(() -> target.newChannel(0))
            .limit(CALLS / CALLS_PER_CONNECTION + 1)
            .toList();
    var calls =
        IntStream.rangeClosed(0, CALLS)
            .mapToObj(
                number ->
                    OpenCall.start(
                            channels.get(number / CALLS_PER_CONNECTION), LogGrpc.getFetchMethod())
                        .read()
                        .send(read))
            .toList();
    target.await("a refusal", () -> OpenCall.countEnded(calls, CALLS + " open calls") > 0);
    target.write(target.channelOf(1));
    target.await("all answers", () -> calls.stream().allMatch(OpenCall::hasEnded));
    Checks.expectCount(
        calls.stream()
            .flatMap(call -> call.answer().stream())
            .filter(answer -> answer.getRecordsCount() == 1)
            .count(),
        CALLS,
        "answers with the record");
  }

  /** A caller may save up the calls of one second. Beyond them gRPC refuses, and Kafka waits. */
  static void rate(Target target) {
    Stopwatch time = Stopwatch.createStarted();
    ManagedChannel greedy = target.channelOf(0);
    var refused = new AtomicInteger();
    Parallel.forEach(
        10 * RATE,
        number -> {
          String refusal = target.refusalOfWrite(greedy);
          if (!refusal.isEmpty()) {
            Checks.expectRefusal(() -> refusal, RATE + " calls a second");
            if (refused.getAndIncrement() == 0) {
              target.write(target.channelOf(1));
            }
          }
        });
    Checks.expect(refused.get() > 0, "a refusal");
    expectWithinRate(10 * RATE - refused.get(), time);

    time.reset().start();
    Parallel.forEach(
        3 * RATE, number -> Checks.expect(target.write(target.newKafkaConnection(2)), "an answer"));
    expectWithinRate(3 * RATE, time);
  }

  private static void expectWithinRate(int calls, Stopwatch time) {
    long most = RATE + RATE * (time.elapsed().toMillis() + 1) / 1000;
    Checks.expect(
        calls >= RATE && calls <= most, "from %s to %s calls, not %s".formatted(RATE, most, calls));
  }

  /**
   * The first write waits for a quorum. The others go to a partition with one replica, whose end
   * shows how many the node has begun.
   */
  static void kafkaWrites(Target target) {
    Topics topics = target.cluster.topics;
    String name = "alone-" + UUID.randomUUID();
    topics.create(name, Cluster.NODES.size(), 1);
    Position alone = topics.ledBy(target.node, name);
    ProduceRequestData first = KafkaWrites.smallWriteTo(target.partition);
    ProduceRequestData other = KafkaWrites.smallWriteTo(alone);
    KafkaConnection connection = target.newKafkaConnection(0);
    target.leaveResponsive(1);
    Io.run(
        "write on a connection",
        () -> {
          connection.send(first, KafkaWrites.VERSION);
          for (int sent = 0; sent < 2 * KAFKA_WRITES; sent++) {
            connection.send(other, KafkaWrites.VERSION);
          }
          target.await("the writes in flight", () -> topics.endOf(alone) >= KAFKA_WRITES - 1);
          Checks.expect(
              !Waiting.within(Duration.ofMillis(500), () -> topics.endOf(alone) >= KAFKA_WRITES),
              "further writes to wait");
          target.resumeNodes();
          target.noteAcknowledged(
              KafkaWrites.offsetIn(connection.receive(first, KafkaWrites.VERSION)));
          for (int offset = 0; offset < 2 * KAFKA_WRITES; offset++) {
            Checks.expectCount(
                KafkaWrites.offsetIn(connection.receive(other, KafkaWrites.VERSION)),
                offset,
                "as the next offset");
          }
        });
  }
}
