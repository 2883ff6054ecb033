package dev.lockstep.server.replica.snapshot;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.consensus.ReplicaObserver;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.consensus.ratis.RatisEngine;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.storage.journal.Journals;
import dev.lockstep.server.transport.Links;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.store.StateStore;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SnapshotterTest {
  private static final long DELETED = 1;

  @Test
  void aNodeThatNeverRunsForLongStillTakesTheSnapshotThatItsJournalCallsFor(
      @TempDir Path journalDirectory, @TempDir Path stateDirectory) throws IOException {
    Random random = Journals.seededRandom();
    Tuning tuning = LocalCluster.tuning(1 << 20, 1 << 20);
    try (Journal crashed = Journals.open(journalDirectory, Disk.REAL)) {
      while (crashed.writtenBytes() < 2 * tuning.snapshotIntervalBytes()) {
        crashed.log(2).append(Journals.entry(1, Journals.randomBytes(random, 50_000))).join();
      }
    }
    try (Journal journal = Journals.open(journalDirectory, Disk.REAL);
        var store = StateStore.open(stateDirectory, "incarnation", 16 << 20, failure -> {});
        PeerTransport transport = Links.cluster(PATIENCE, "a").get(0);
        Replicas replicas = replicas(journal, store, transport, tuning);
        var snapshotter = new Snapshotter(journal, store, replicas, tuning)) {
      snapshotter.start();

      // A quiet node's first snapshot would come after 30 s.
      await().atMost(Duration.ofSeconds(20)).until(() -> journal.replayStart() > 1);
    }
  }

  @Test
  void aLogThatIsDroppedJustAfterASnapshotStillFreesItsSegments(
      @TempDir Path journalDirectory, @TempDir Path stateDirectory) throws IOException {
    Random random = Journals.seededRandom();
    Tuning tuning = Links.tuning(PATIENCE);
    try (Journal journal = Journals.open(journalDirectory, Disk.REAL);
        var store = StateStore.open(stateDirectory, "incarnation", 16 << 20, failure -> {});
        PeerTransport transport = Links.cluster(PATIENCE, "a").get(0);
        Replicas replicas = replicas(journal, store, transport, tuning);
        var snapshotter = new Snapshotter(journal, store, replicas, tuning)) {
      store.keyspace(DELETED);
      while (journal.head() < 3) {
        journal.log(DELETED).append(Journals.entry(1, Journals.randomBytes(random, 50_000))).join();
      }
      store.drop(DELETED);
      snapshotter.takeIfDue();
      assertThat(journal.replayStart()).isEqualTo(1);

      journal.drop(Set.of(DELETED));
      snapshotter.takeIfDue();

      assertThat(journal.replayStart()).isGreaterThanOrEqualTo(3);
    }
  }

  private static Replicas replicas(
      Journal journal, StateStore store, PeerTransport transport, Tuning tuning)
      throws IOException {
    return new Replicas(
        journal,
        store,
        new RatisEngine(
            journal, store, transport, tuning, InstantSource.system(), ReplicaObserver.NONE));
  }
}
