package dev.lockstep.lab.explore.workload;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.lab.driver.lockstep.Endpoint;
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

/** Writes and current reads through every running node, and so on every side of a split. */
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
      probing.add(Background.run("explore-probe", () -> probe(node)));
    }
  }

  /** The nodes that have acknowledged a write which was sent after that time. */
  public Set<String> acknowledgingSince(long time) {
    return new TreeSet<>(Maps.filterValues(acknowledged, sentAt -> sentAt > time).keySet());
  }

  private void probe(LocalNode node) {
    var writer = new BlockingWriter(node.name(), context.layout(), context.recorder());
    do {
      node.endpoint().ifPresent(endpoint -> probe(endpoint, writer));
    } while (!Uninterruptibles.awaitUninterruptibly(closed, PAUSE));
  }

  private void probe(Endpoint endpoint, BlockingWriter writer) {
    Recorder recorder = context.recorder();
    try {
      long sentAt = recorder.now();
      writer.write(endpoint, Acks.ACKS_MAJORITY);
      acknowledged.put(endpoint.node(), sentAt);
    } catch (StatusRuntimeException recorded) {
      // A deposed leader that takes no write might still answer a read.
    }
    try {
      long askedAt = recorder.now();
      long end = endpoint.latestOffset(RunContext.FIRST, Isolation.ISOLATION_UNCOMMITTED);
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
