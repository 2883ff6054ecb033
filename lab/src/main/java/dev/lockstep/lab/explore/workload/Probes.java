package dev.lockstep.lab.explore.workload;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.explore.cluster.KafkaEndpoint;
import dev.lockstep.lab.explore.cluster.LocalNode;
import dev.lockstep.lab.history.OffsetQuery;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.support.Background;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;

/**
 * Writes and current reads in both protocols through every running node, and so on every side of a
 * split.
 */
public final class Probes implements AutoCloseable {
  private static final Duration PAUSE = Duration.ofMillis(350);

  private final RunContext context;
  private final CountDownLatch closed = new CountDownLatch(1);
  private final List<CompletableFuture<Void>> probing = new ArrayList<>();

  /** By node, when the latest write that it acknowledged was sent. */
  private final Map<String, Long> acknowledged = new ConcurrentHashMap<>();

  public Probes(RunContext context) {
    this.context = context;
    for (LocalNode node : context.cluster().nodes()) {
      // A thread for each protocol, so that a call that hangs in one does not hold up the other.
      probing.add(Background.run("explore-probe", () -> repeat(node, node.name(), this::probe)));
      probing.add(
          Background.run(
              "explore-probe", () -> repeat(node, "kafka-" + node.name(), this::probeKafka)));
    }
  }

  /** The nodes that have acknowledged a write which was sent after that time. */
  public Set<String> acknowledgingSince(long time) {
    return new TreeSet<>(Maps.filterValues(acknowledged, sentAt -> sentAt > time).keySet());
  }

  private void repeat(LocalNode node, String name, BiConsumer<Endpoint, BlockingWriter> probe) {
    var writer = new BlockingWriter(name, context.layout(), context.recorder());
    do {
      node.endpoint().ifPresent(endpoint -> probe.accept(endpoint, writer));
    } while (!Uninterruptibles.awaitUninterruptibly(closed, PAUSE));
  }

  private void probe(Endpoint endpoint, BlockingWriter writer) {
    Recorder recorder = context.recorder();
    try {
      long sentAt = recorder.now();
      writer.write(endpoint, Acks.ACKS_MAJORITY);
      acknowledged.merge(endpoint.node(), sentAt, Math::max);
    } catch (StatusRuntimeException recorded) {
      // A deposed leader that takes no write might still answer a read.
    }
    askForEnd(() -> endpoint.latestOffset(RunContext.FIRST, Isolation.ISOLATION_UNCOMMITTED));
  }

  private void probeKafka(Endpoint endpoint, BlockingWriter writer) {
    KafkaEndpoint kafka = context.cluster().kafkaAt(endpoint);
    long sentAt = context.recorder().now();
    if (writer.write(kafka)) {
      acknowledged.merge(endpoint.node(), sentAt, Math::max);
    }
    askForEnd(() -> kafka.endOffset(RunContext.FIRST));
  }

  private void askForEnd(LongSupplier ask) {
    Recorder recorder = context.recorder();
    try {
      long askedAt = recorder.now();
      long end = ask.getAsLong();
      recorder.add(
          new OffsetQuery(
              OffsetQuery.QueryType.END, RunContext.FIRST, "", askedAt, recorder.now(), end));
    } catch (StatusRuntimeException unanswered) {
      // No answer is never a wrong one.
    }
  }

  /** Waits for the calls in hand. */
  @Override
  public void close() {
    closed.countDown();
    probing.forEach(CompletableFuture::join);
  }
}
