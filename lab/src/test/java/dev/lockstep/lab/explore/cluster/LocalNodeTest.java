package dev.lockstep.lab.explore.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.workload.TopicLayout;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.Waiting;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LocalNodeTest {
  @TempDir Path scratch;

  @Test
  void aCrashedNodeMustApplyAgainWhatAStoppedOneHasFlushed() throws IOException {
    Multiset<String> firstEntry = ConcurrentHashMultiset.create();
    var failures = new CopyOnWriteArrayList<Throwable>();
    var events =
        new EventSequencer(
            event -> {
              if (event instanceof Event.Applied applied && applied.index() == 1) {
                firstEntry.add(event.node());
              }
            });
    try (var workspace = new Workspace(scratch, scratch.resolve("logs"));
        var cluster =
            new InProcessCluster(
                workspace,
                new PortPool(workspace),
                TopicLayout.USUAL.journalBytes(),
                events,
                (node, cause) -> failures.add(cause))) {
      InProcessCluster.SEEDS.forEach(seed -> cluster.node(seed).start());
      awaitServing(cluster);

      cluster.node("n2").stop();
      assertThat(cluster.node("n3").crash()).isTrue();
      InProcessCluster.SEEDS.forEach(seed -> cluster.node(seed).start());
      awaitServing(cluster);
    }

    assertThat(firstEntry.count("n2")).isEqualTo(1);
    assertThat(firstEntry.count("n3")).isEqualTo(2);
    assertThat(failures).isEmpty();
  }

  /** Only a node that has caught up with the metadata says that a topic does not exist. */
  private static void awaitServing(InProcessCluster cluster) {
    for (String node : InProcessCluster.SEEDS) {
      Waiting.until(
          node,
          () ->
              !cluster
                  .at(node)
                  .succeedsUnless(Reason.REASON_UNKNOWN_TOPIC, same -> same.describe("none")));
    }
  }
}
