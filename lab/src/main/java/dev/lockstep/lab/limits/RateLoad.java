package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.server.runtime.config.CallerLimits;
import io.grpc.ManagedChannel;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.stream.IntStream;
import org.apache.kafka.common.protocol.ApiKeys;

/**
 * The default of {@code caller-rate}. No small machine can store that many writes, so the calls are
 * Kafka's cheapest: an ApiVersions that is too new. The same caller's writes go on beside them.
 */
final class RateLoad {
  private static final int RATE = CallerLimits.DEFAULT.callsPerSecond();
  private static final int CALLER = 10;
  private static final int CONNECTIONS = 64;
  private static final int PIPELINED = 400;
  private static final int REQUEST_BYTES = 15;
  private static final int ANSWER_BYTES = 20;

  /** For the node to compile its code, and to use up the calls that a caller may save. */
  private static final Duration PATIENCE = Duration.ofSeconds(45);

  private static final Duration WINDOW = Duration.ofSeconds(2);
  private static final int STEADY_WINDOWS = 3;

  private final Target target;
  private final RawSockets sockets;
  private final ByteBuffer requests = ByteBuffer.allocate(PIPELINED * REQUEST_BYTES);
  private final int[] answeredBytes = new int[CONNECTIONS];

  private RateLoad(Target target, RawSockets sockets) {
    this.target = target;
    this.sockets = sockets;
    while (requests.hasRemaining()) {
      // The length, the key, the version, a correlation id, no client id and no tagged field.
      requests
          .putInt(REQUEST_BYTES - Integer.BYTES)
          .putShort(ApiKeys.API_VERSIONS.id)
          .putShort(Short.MAX_VALUE)
          .putInt(1)
          .putShort((short) -1)
          .put((byte) 0);
    }
  }

  static void run(Target target) {
    NodePorts.of(target).awaitReady();
    ManagedChannel writer = target.cluster.grpc.connect(target.node, CALLER);
    try (var sockets =
        new RawSockets(NodePorts.of(target).address(NodePorts.KAFKA), CALLER, CONNECTIONS)) {
      new RateLoad(target, sockets).expectRate(writer);
    } finally {
      writer.shutdownNow();
    }
  }

  /** Calls are always waiting, so once the saved ones are spent the rate stays at the limit. */
  private void expectRate(ManagedChannel writer) {
    IntStream.range(0, CONNECTIONS).forEach(index -> send(index, PIPELINED));
    var rates = new ArrayList<Long>();
    Stopwatch time = Stopwatch.createStarted();
    for (int steady = 0; steady < STEADY_WINDOWS; ) {
      Checks.expect(time.elapsed().compareTo(PATIENCE) < 0, RATE + " calls a second, not " + rates);
      long rate = measure(writer);
      rates.add(rate);
      steady = Math.abs(rate - RATE) < RATE / 50 ? steady + 1 : 0;
    }
    target.write(target.channelOf(1));
  }

  private long measure(ManagedChannel writer) {
    Stopwatch time = Stopwatch.createStarted();
    long calls = 0;
    while (time.elapsed().compareTo(WINDOW) < 0) {
      String refusal = target.refusalOfWrite(writer);
      if (!refusal.isEmpty()) {
        Checks.expectRefusal(() -> refusal, RATE + " calls a second");
      }
      Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(25));
      calls += IntStream.range(0, CONNECTIONS).map(this::replaceAnswered).sum();
    }
    return calls * 1000 / time.elapsed().toMillis();
  }

  private int replaceAnswered(int index) {
    int bytes = sockets.skip(index);
    Checks.expect(bytes >= 0, "a connection over its rate to stay open");
    int answers = (answeredBytes[index] + bytes) / ANSWER_BYTES;
    answeredBytes[index] = (answeredBytes[index] + bytes) % ANSWER_BYTES;
    send(index, answers);
    return answers;
  }

  private void send(int index, int count) {
    sockets.send(index, requests.slice(0, count * REQUEST_BYTES));
  }
}
