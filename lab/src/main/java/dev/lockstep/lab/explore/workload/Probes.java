package dev.lockstep.lab.explore.workload;

import com.google.common.collect.Maps;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.lab.explore.cluster.Endpoint;
import dev.lockstep.lab.explore.cluster.LocalNode;
import dev.lockstep.lab.history.Answer;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Threads;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Writes and current reads through every running node, and so on every side of a split. */
public final class Probes implements AutoCloseable {
  private static final Duration PAUSE = Duration.ofMillis(350);

  private final Scene scene;
  private final CompletableFuture<Void> closed = new CompletableFuture<>();
  private final List<CompletableFuture<Void>> probing = new ArrayList<>();

  /** By node, when the latest write that it acknowledged was sent. */
  private final Map<String, Long> acknowledged = new ConcurrentHashMap<>();

  public Probes(Scene scene) {
    this.scene = scene;
    for (LocalNode node : scene.cluster().nodes()) {
      probing.add(
          CompletableFuture.runAsync(
              () -> probe(node), task -> Threads.start("explore-probe", task)));
    }
  }

  /** The nodes that have acknowledged a write which was sent after that time. */
  public Set<String> acknowledgingSince(long time) {
    return new TreeSet<>(Maps.filterValues(acknowledged, sentAt -> sentAt > time).keySet());
  }

  private void probe(LocalNode node) {
    var writer = new Writer(node.name(), scene.layout(), scene.recorder());
    while (!closed.isDone()) {
      node.endpoint().ifPresent(endpoint -> probe(endpoint, writer));
      CompletableFuture.anyOf(closed, Futures.after(PAUSE)).join();
    }
  }

  private void probe(Endpoint endpoint, Writer writer) {
    Recorder recorder = scene.recorder();
    try {
      long sentAt = recorder.now();
      writer.write(endpoint, Acks.ACKS_MAJORITY);
      acknowledged.put(endpoint.node(), sentAt);
    } catch (StatusRuntimeException recorded) {
      // A deposed leader that takes no write might still answer a read.
    }
    try {
      long askedAt = recorder.now();
      long end = endpoint.latestOffset(Scene.FIRST, Isolation.ISOLATION_UNCOMMITTED);
      recorder.add(new Answer(Answer.Question.END, Scene.FIRST, "", askedAt, recorder.now(), end));
    } catch (StatusRuntimeException unanswered) {
      // No answer is never a wrong one.
    }
  }

  /** Waits for the calls in hand. */
  @Override
  public void close() {
    closed.complete(null);
    probing.forEach(CompletableFuture::join);
  }
}
