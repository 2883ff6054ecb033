package dev.lockstep.server.replica.snapshot;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.state.Append;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.storage.disk.CrashDisk;
import dev.lockstep.server.storage.disk.CrashDisk.Cut;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.storage.journal.Journals;
import dev.lockstep.statemachine.batches.JournalReferences;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.statemachine.replica.DamageMark;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.wire.Batches;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real rows that refer into real segments. Closing the store loses what a crash would. */
class ReclaimerCrashTest {
  private static final long QUIET = 1;
  private static final long BUSY = 2;

  private final Random random = Journals.seededRandom();
  private final Map<Long, List<ByteString>> acknowledged = new HashMap<>();
  private final Entry unreplicated = Journals.entry(1, Journals.randomBytes(random, 100));

  @TempDir Path journalDirectory;
  @TempDir Path stateDirectory;
  private CrashDisk disk;
  private Journal journal;
  private StateStore store;

  @BeforeEach
  void open() throws IOException {
    disk = new CrashDisk(journalDirectory);
    journal = Journals.open(journalDirectory, disk);
    store = StateStore.open(stateDirectory, "incarnation", 16 << 20, failure -> {});
  }

  @AfterEach
  void close() throws IOException {
    store.close();
    journal.close();
  }

  @Test
  void aPowerCutAtAnyStepOfReclaimingLosesNoBatch() throws IOException {
    journal.log(QUIET).append(unreplicated).join();
    // How many steps come first depends on what the last cut left, so counting may pass one of
    // these by.
    List<String> named = List.of("sync .segment", "rename manifest.new", "delete .segment");
    var cutAt = new ArrayList<Predicate<String>>();
    for (int step = 0; step < 18; step++) {
      var stepsLeft = new AtomicInteger(step);
      cutAt.add(any -> stepsLeft.getAndDecrement() <= 0);
    }
    named.forEach(name -> cutAt.add(name::equals));
    var steps = new ArrayList<String>();
    for (Predicate<String> step : cutAt) {
      long shortLived = 100L + steps.size();
      for (int i = 0; i < 4; i++) {
        produce(BUSY, 100);
        produce(BUSY, 17_000);
        produce(shortLived, 30_000);
      }
      Cut cut = reclaimUntil(step, shortLived);
      steps.add(nameOf(cut));
      close();
      cut.losePower(journalDirectory, random);
      open();
      assertThat(journal.log(QUIET).read(1)).contains(unreplicated);
      assertEverythingReadsBack();
    }
    assertThat(steps).containsAll(named);

    snapshot();
    reclaim();
    assertThat(Journals.segment(journalDirectory, 1)).doesNotExist();
    assertEverythingReadsBack();
  }

  @Test
  void aDenseSegmentStaysAndASparseOneWaitsForItsReaders() throws IOException {
    produce(BUSY, 60_000);
    produce(BUSY, 17_000);
    produce(100, 40_000);
    produce(BUSY, 60_000);
    snapshot();
    store.drop(100);

    CompletableFuture<Void> reclaimed;
    try (EntryStore.Pin pin = journal.entries().pin()) {
      reclaimed = CompletableFuture.runAsync(this::reclaim);
      await()
          .during(Duration.ofMillis(200))
          .until(() -> Files.exists(Journals.segment(journalDirectory, 2)));
      assertThat(reclaimed).isNotDone();
    }
    reclaimed.join();

    assertThat(journal.segmentSizes(0)).containsKey(1).doesNotContainKey(2);
    assertEverythingReadsBack();
  }

  @Test
  void deletingUnderWritesLeavesAHardLinkWhole(@TempDir Path copies) throws IOException {
    produce(100, 3 << 20);
    produce(100, 3 << 20);
    produce(BUSY, 60_000);
    snapshot();
    store.drop(100);
    int large =
        Collections.max(journal.segmentSizes(0).entrySet(), Map.Entry.comparingByValue()).getKey();
    Path link = Files.createLink(copies.resolve("link"), journal.pathOf(large));
    long size = Files.size(link);

    reclaim();

    assertThat(journal.segmentSizes(0).values()).allMatch(bytes -> bytes < 1 << 20);
    assertThat(link).hasSize(size);
  }

  @Test
  void aSegmentIsNotCopiedUntilItHasStoppedLosingBatches() throws IOException {
    produce(BUSY, 17_000);
    produce(BUSY, 100);
    produce(BUSY, 60_000);
    snapshot();
    store.keyspace(BUSY).write(new RowBatch().frees(Keys.of('b'), Keys.of('c'), 1));
    var reclaimer = new SegmentReclaimer(journal, store, () -> true);

    reclaimer.reclaim();
    assertThat(journal.segmentSizes(0)).containsKey(1);

    await()
        .atMost(Duration.ofMinutes(1))
        .untilAsserted(
            () -> {
              reclaimer.reclaim();
              assertThat(journal.segmentSizes(0)).doesNotContainKey(1);
            });
    assertEverythingReadsBack();
  }

  @Test
  void aReplicaThatHasLostRowsKeepsOnlyTheSegmentsFromBeforeThat() throws IOException {
    produce(QUIET, 60_000);
    store.keyspace(QUIET).write(new RowBatch().deleteAll(JournalReferences.SEGMENT_USE));
    DamageMark.set(
        store.keyspace(QUIET), Damage.newBuilder().setKind(Damage.Kind.ROWS_LOST).build());
    new SegmentReclaimer(journal, store, () -> false).reclaim();
    while (journal.head() < 4) {
      produce(100, 60_000);
    }
    snapshot();
    store.drop(100);

    new SegmentReclaimer(journal, store, () -> false).reclaim();

    assertThat(journal.segmentSizes(0)).containsKey(1).doesNotContainKeys(2, 3);
  }

  private void reclaim() {
    try {
      new SegmentReclaimer(journal, store, () -> true).reclaim();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String nameOf(Cut cut) {
    return cut.step().replaceAll("[0-9]", "");
  }

  private Cut reclaimUntil(Predicate<String> step, long deleted) throws IOException {
    var cut = new CompletableFuture<Cut>();
    disk.watch(
        now -> {
          if (cut.isDone() || step.test(nameOf(now))) {
            cut.complete(now);
            throw new IllegalStateException("The power is off");
          }
        });
    try {
      snapshot();
      // Not flushed, so a crash may bring the group back, and then it must be whole.
      store.drop(deleted);
      reclaim();
    } catch (RuntimeException e) {
      assertThat(cut).as("the cause of %s", e).isDone();
    }
    return cut.getNow(disk.cut("the end"));
  }

  private void produce(long group, int bytes) {
    ByteString payload = Journals.randomBytes(random, bytes);
    var header = BatchHeader.newBuilder().setRecordCount(1).setCrc32C(Batches.checksum(payload));
    var operation =
        Operation.newBuilder()
            .setPayloadBytes(bytes)
            .setAppend(Append.newBuilder().setBatch(header));
    Command command = Command.newBuilder().addOperations(operation).build();
    journal.log(group).append(Journals.entry(1, Commands.encode(command, List.of(payload)))).join();
    acknowledged.computeIfAbsent(group, none -> new ArrayList<>()).add(payload);
    applyAll(group);
  }

  private PartitionLog applyAll(long group) {
    var partition = new PartitionLog(store.keyspace(group), journal.entries());
    GroupLog log = journal.log(group);
    for (long index = partition.progress().getIndex() + 1; index <= log.lastIndex(); index++) {
      partition.apply(1, index, log.take(index));
    }
    return partition;
  }

  private void snapshot() throws IOException {
    store.flush();
    for (long group : store.keyspaces().keySet()) {
      journal.log(group).purge(journal.log(group).lastIndex());
    }
    journal.startReplayAt(journal.head());
  }

  private void assertEverythingReadsBack() {
    assertThat(store.keyspaces()).containsKey(BUSY);
    for (long group : store.keyspaces().keySet()) {
      try (LogReader reader = applyAll(group).reader(Isolation.ISOLATION_COMMITTED)) {
        assertThat(reader.read(0, Integer.MAX_VALUE).batches())
            .as("group %s", group)
            .map(stored -> stored.getBatch().getPayload())
            .isEqualTo(acknowledged.get(group));
      }
    }
  }
}
