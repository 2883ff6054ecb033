package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.BeginRestoreRequest;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.Waiting;
import dev.lockstep.wire.Limits;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Each fills a bound of the whole node, from so many callers that none exceeds its half. */
final class MemoryLoads {
  /** The default {@code memory-budget}, with the heap that the lab gives a node. */
  private static final int BUDGET = 256 << 20;

  private static final int CALLERS = 4;

  /** Each of a node's reading threads may find room at the same moment. */
  private static final int OVERSHOOT = 8;

  private static final Record LARGEST = Sizes.recordWith(Limits.MAX_BATCH_BYTES - 1024);

  /** The read cache takes batches of up to 1 MiB, so reading these back fills it too. */
  private static final Record CACHEABLE = Sizes.recordWith((1 << 20) - 1024);

  private MemoryLoads() {}

  /** The largest Kafka requests, which stop after their length. Twice as many as fit are begun. */
  static void requests(Target target) {
    int bytes = KafkaRequestLimits.BYTES;
    int fitting = BUDGET / bytes;
    var stalled = new ArrayList<KafkaConnection>();
    for (int number = 0; number < 2 * fitting; number++) {
      KafkaConnection connection = target.newKafkaConnection(number % CALLERS);
      Io.run("begin a request", () -> connection.sendLength(bytes));
      stalled.add(connection);
      if (number == fitting - 2) {
        target.write(target.channelOf(CALLERS));
      }
    }
    awaitRefusal(target, "too many bytes of requests");
    target.await(
        "stalled requests to make way",
        () -> target.refusalOfWrite(target.channelOf(CALLERS)).isEmpty());
    Checks.expect(
        stalled.stream().anyMatch(KafkaConnection::isClosedByNode), "a closed connection");
  }

  /**
   * Batches that wait for a silent replica, and then the streams that they put under backpressure.
   */
  static void batches(Target target) {
    Topics topics = target.cluster.topics;
    int fitting = (BUDGET / 2) >> 20;
    long end = topics.endOf(target.partition);
    ProduceRequest write =
        Topics.writeTo(target.partition).addRecords(CACHEABLE).setAcks(Acks.ACKS_ALL).build();
    IntConsumer send =
        number ->
            OpenCall.start(target.channelOf(number % CALLERS), LogGrpc.getProduceMethod())
                .read()
                .send(write);
    target.leaveResponsive(2);
    IntStream.range(0, fitting).forEach(send);
    target.await("all batches that fit", () -> topics.endOf(target.partition) == end + fitting);
    IntStream.range(0, OVERSHOOT).forEach(send);
    awaitRefusal(target, "too many writes");
    pausedStreams(target);
  }

  /** Each sends nearly all that its window allows, to a partition that does not exist. */
  private static void pausedStreams(Target target) {
    int fitting = BUDGET / Limits.MAX_GRPC_MESSAGE_BYTES;
    var message = ProduceStreamRequest.newBuilder();
    message
        .addItemsBuilder()
        .setRequest(
            Topics.writeTo(target.partition)
                .setPartition(Cluster.NODES.size())
                .addRecords(LARGEST));
    var streams =
        IntStream.range(0, fitting + OVERSHOOT)
            .mapToObj(
                number ->
                    OpenCall.start(
                            target.channelOf(number % CALLERS), LogGrpc.getProduceStreamMethod())
                        .read())
            .toList();
    target.await("a refusal", () -> OpenCall.countEnded(streams, "paused too many streams") > 0);
    Checks.expect(
        streams.stream().filter(OpenCall::hasEnded).count() <= OVERSHOOT,
        fitting + " paused streams");
    streams.forEach(stream -> stream.send(message.build()));
    Checks.expect(
        !Waiting.within(
            Duration.ofSeconds(3),
            () -> streams.stream().anyMatch(stream -> stream.answer().isPresent())),
        "backpressure");
    target.resumeNodes();
    target.await("the streams to go on", () -> streams.stream().allMatch(OpenCall::hasEnded));
    Checks.expect(streams.stream().anyMatch(stream -> stream.answer().isPresent()), "an answer");
  }

  private static void awaitRefusal(Target target, String cause) {
    target.await(
        "a refusal for " + cause,
        () -> target.refusalOfWrite(target.channelOf(CALLERS)).contains(cause));
  }

  /** Streams that are not read, until the node resets them. */
  static void consumers(Target target) {
    var request = ConsumeRequest.newBuilder().addPositions(withLargest(target)).build();
    var streams = leaveUnread(target, LogGrpc.getConsumeMethod(), request, BUDGET);
    target.await(
        "room for a consumer that reads",
        () -> {
          var reader =
              OpenCall.start(target.channelOf(CALLERS), LogGrpc.getConsumeMethod())
                  .read()
                  .send(request);
          reader.awaitBeginning();
          return !reader.hasEnded();
        });
    // gRPC tells of a reset only after what came before it.
    streams.forEach(OpenCall::read);
    target.await("a reset", () -> OpenCall.countEnded(streams, "CANCELLED") > 0);
  }

  static void fetches(Target target) {
    var request = FetchRequest.newBuilder().setPosition(withLargest(target)).build();
    var calls = leaveUnread(target, LogGrpc.getFetchMethod(), request, BUDGET / 2);
    Checks.expectCount(OpenCall.countEnded(calls, "waiting to be read"), 1, "refusal");
    calls.forEach(OpenCall::read);
    target.await("all answers", () -> calls.stream().allMatch(OpenCall::hasEnded));
    Checks.expectCount(
        calls.stream().filter(call -> call.answer().isPresent()).count(),
        calls.size() - 1,
        "answers");
  }

  private static Position withLargest(Target target) {
    ProduceResponse written =
        target.cluster.topics.produce(Topics.writeTo(target.partition).addRecords(LARGEST));
    return target.partition.toBuilder().setOffset(written.getBaseOffset()).build();
  }

  /** Makes calls until the node ends one. Writers must not notice. */
  private static <Q, A> List<OpenCall<Q, A>> leaveUnread(
      Target target, MethodDescriptor<Q, A> method, Q request, int bytes) {
    int fitting = bytes / Limits.MAX_BATCH_BYTES;
    var calls = new ArrayList<OpenCall<Q, A>>();
    while (calls.stream().noneMatch(OpenCall::hasEnded)) {
      Checks.expect(calls.size() <= fitting + OVERSHOOT, "a refusal after " + fitting + " calls");
      var call = OpenCall.start(target.channelOf(calls.size() % CALLERS), method).send(request);
      call.awaitBeginning();
      calls.add(call);
    }
    Checks.expect(calls.size() > fitting, fitting + " unread answers, not " + calls.size());
    target.write(target.channelOf(CALLERS));
    return calls;
  }

  /** Copies of one {@code RestoreBatches}, which wait for a quorum. */
  static void restores(Target target) {
    int fitting = BUDGET / 8 / Limits.MAX_BATCH_BYTES + 1;
    String topic = "restore-" + UUID.randomUUID();
    target.cluster.grpc.call(
        RestoreGrpc.getBeginRestoreMethod(),
        BeginRestoreRequest.newBuilder().setTopic(Topics.creation(topic, 1, 3)).build());
    var request =
        RestoreLimits.requestOf(List.of(LARGEST), Compression.COMPRESSION_NONE)
            .setTopic(topic)
            .build();
    target.leaveResponsive(1);
    var calls =
        IntStream.range(0, fitting + OVERSHOOT)
            .mapToObj(
                number ->
                    OpenCall.start(
                            target.channelOf(number % CALLERS),
                            RestoreGrpc.getRestoreBatchesMethod())
                        .read()
                        .send(request))
            .toList();
    String cause = "too many batches to restore";
    target.await("a refusal", () -> OpenCall.countEnded(calls, cause) > 0);
    target.resumeNodes();
    target.await("all answers", () -> calls.stream().allMatch(OpenCall::hasEnded));
    Checks.expect(OpenCall.countEnded(calls, cause) <= OVERSHOOT, fitting + " calls in flight");
    target.cluster.grpc.call(RestoreGrpc.getRestoreBatchesMethod(), request);
  }
}
