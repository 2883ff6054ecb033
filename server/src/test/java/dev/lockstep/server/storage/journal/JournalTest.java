package dev.lockstep.server.storage.journal;

import static dev.lockstep.server.storage.journal.Journals.entriesOf;
import static dev.lockstep.server.storage.journal.Journals.entry;
import static dev.lockstep.server.storage.journal.Journals.segment;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.internal.peer.Entry;
import dev.lockstep.server.storage.disk.CrashDisk;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JournalTest {
  @TempDir Path directory;
  @TempDir Path image;

  @Test
  void aFailedFsyncAcknowledgesNothingThenOrLater() throws IOException {
    var disk = new ForgetfulDisk();
    var failures = new ConcurrentLinkedQueue<StorageException>();
    try (Journal journal = Journal.open(directory, Journals.options(disk, false), failures::add)) {
      GroupLog log = journal.log(1);
      log.append(entry("kept")).join();
      disk.failNextSync = true;

      assertThatThrownBy(log.append(entry("failed"))::join).hasRootCauseMessage("I/O error");
      assertThatThrownBy(log.whenDurable()::join).isInstanceOf(CompletionException.class);
      assertThatThrownBy(log.append(entry("later"))::join).isInstanceOf(CompletionException.class);
      assertThatThrownBy(journal.log(2).saveVote(new Vote(1, "n1"))::join)
          .isInstanceOf(CompletionException.class);
      assertThat(log.durableIndex()).isEqualTo(1);
      assertThat(failures).hasSize(1);
    }
  }

  @Test
  void aSyncBatchWhoseFsyncFailedIsWrittenAgainBeforeItCounts() throws IOException {
    var disk = new ForgetfulDisk();
    try (Journal journal = Journals.open(directory, disk)) {
      disk.failNextSync = true;
      assertThatThrownBy(journal.log(1).append(entry("cached"))::join)
          .hasRootCauseMessage("I/O error");
    }
    try (Journal journal = Journals.open(directory, disk)) {
      journal.log(1).append(entry("acknowledged")).join();
    }
    disk.dropCache(segment(directory, 1));

    try (Journal journal = Journals.open(directory)) {
      assertThat(entriesOf(journal.log(1))).containsExactly(entry("cached"), entry("acknowledged"));
    }
  }

  @Test
  void everyFsyncThatWritesWouldWaitBehindCountsAsAStall() throws IOException {
    var disk = new CrashDisk(directory);
    var stalled = new ConcurrentHashMap<String, Boolean>();
    try (Journal journal = Journals.open(directory, disk)) {
      disk.watch(
          cut -> stalled.merge(cut.step(), !journal.stalledFor().isZero(), Boolean::logicalAnd));
      journal.log(1).append(entry("small")).join();
    }

    assertThat(stalled)
        .containsEntry("sync 0000000001.segment", true)
        .containsEntry("sync manifest.new", true);
  }

  @Test
  void aTornTailIsDroppedAndDoesNotStopTheStart() throws IOException {
    try (Journal journal = Journals.open(directory)) {
      journal.log(1).append(entry("kept")).join();
    }
    Path file = segment(directory, 1);
    byte[] whole = Files.readAllBytes(file);
    // Even if it holds valid sync batches, as a record with a copy of a journal would.
    Files.write(file, whole, APPEND);

    try (Journal journal = Journals.open(directory)) {
      assertThat(entriesOf(journal.log(1))).containsExactly(entry("kept"));
      assertThat(file).hasBinaryContent(whole);
    }
  }

  @Test
  void aNewSegmentsNameIsSyncedBeforeAnythingInItIsAcknowledged() throws IOException {
    var disk = new CrashDisk(directory);
    Entry large = entry("x".repeat(Journals.SEGMENT_BYTES));
    try (Journal journal = Journals.open(directory, disk)) {
      journal.log(1).append(large).join();
      journal.log(1).append(large).join();
      disk.cut("acknowledged").loseAllUnsynced(image);
    }
    try (Journal journal = Journals.open(image)) {
      assertThat(entriesOf(journal.log(1))).containsExactly(large, large);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void directAndBufferedJournalsReadEachOther(boolean directFirst) throws IOException {
    Random random = Journals.seededRandom();
    var written = new ArrayList<Entry>();
    for (boolean direct : List.of(directFirst, !directFirst, directFirst)) {
      try (Journal journal =
          Journal.open(directory, Journals.options(Disk.REAL, direct), e -> {})) {
        assertThat(direct || !journal.usesDirectIo()).isTrue();
        GroupLog log = journal.log(1);
        // More than the tail cache holds, so that it wraps and some reads go to the files.
        for (int length : List.of(0, 4050, Journal.MAX_ENTRY_BYTES, 3 << 20, 2 << 20, 1)) {
          written.add(entry(1, Journals.randomBytes(random, length)));
          log.append(written.get(written.size() - 1)).join();
          log.take(log.lastIndex());
        }
        assertThat(entriesOf(log).equals(written)).isTrue();
      }
    }
  }

  @Test
  void purgedEntriesStayGoneAlthoughAnotherGroupHoldsTheReplayStart() throws IOException {
    try (Journal journal = Journals.open(directory)) {
      journal.log(1).append(entry("quiet")).join();
      for (int i = 0; i < 100; i++) {
        journal.log(2).append(entry("busy")).join();
      }
      journal.log(2).purge(99);
    }
    try (Journal journal = Journals.open(directory)) {
      assertThat(journal.entryCount()).isEqualTo(2);
    }
  }

  @Test
  void aLateWriteDoesNotBringADroppedGroupBack() throws IOException {
    try (Journal journal = Journals.open(directory)) {
      GroupLog log = journal.log(1);
      log.append(entry("applied")).join();
      log.purge(1);
      journal.drop(Set.of(1L));

      assertThatThrownBy(log.append(entry("late"))::join)
          .hasCauseInstanceOf(StateClosedException.class);
      assertThatThrownBy(log.saveVote(new Vote(7, "n1"))::join)
          .hasCauseInstanceOf(StateClosedException.class);
    }
    try (Journal journal = Journals.open(directory)) {
      assertThat(journal.groups()).isEmpty();
    }
  }

  @Test
  void bothDirectoriesCountTowardTheLargestSyncBatch() throws InterruptedException {
    var queue = new WriteQueue();
    Entry largest = Journals.configuration(1, "n".repeat(Journal.MAX_CONFIGURATION_BYTES));
    for (int index = 1; index <= 200; index++) {
      queue.add(new JournalFrame.Put(1, index, largest), new CompletableFuture<>());
    }

    List<JournalFrame> frames =
        queue.take(SyncBatch.MAX_FRAME_BYTES, Duration.ZERO).stream()
            .map(WriteQueue.Write::frame)
            .toList();
    ByteBuffer batch = ByteBuffer.allocate(SyncBatch.bytesFor(frames));
    SyncBatch.write(frames, batch, 0, 1, 0);

    assertThat(batch.capacity()).isBetween(SyncBatch.MAX_BYTES - (256 << 10), SyncBatch.MAX_BYTES);
    SyncBatch header = SyncBatch.read(batch.duplicate(), 0).orElseThrow();
    SyncBatchContents contents = SyncBatchContents.of(header, batch).orElseThrow();
    assertThat(contents.intact()).isTrue();
    assertThat(contents.frames()).hasSameSizeAs(frames);
  }

  @Test
  void anOversizedConfigurationIsRefused() throws IOException {
    Entry oversized = Journals.configuration(1, "n".repeat(Journal.MAX_CONFIGURATION_BYTES + 1));
    try (Journal journal = Journals.open(directory)) {
      assertThatThrownBy(() -> journal.log(1).append(oversized).join())
          .isInstanceOf(IllegalArgumentException.class);
      assertThat(journal.log(1).lastIndex()).isZero();
    }
  }

  @Test
  void aBusyGroupDoesNotStarveAQuietOne() throws InterruptedException {
    var queue = new WriteQueue();
    Entry large = entry("x".repeat(1 << 20));
    for (int index = 1; index <= 100; index++) {
      queue.add(new JournalFrame.Put(1, index, large), new CompletableFuture<>());
    }
    var quiet = new ArrayList<JournalFrame>();
    for (int index = 1; index <= 100; index++) {
      quiet.add(new JournalFrame.Put(2, index, entry("small")));
      queue.add(quiet.get(index - 1), new CompletableFuture<>());
    }

    List<JournalFrame> batch =
        queue.take(SyncBatch.MAX_BYTES, Duration.ZERO).stream()
            .map(WriteQueue.Write::frame)
            .toList();

    assertThat(batch.stream().filter(frame -> frame.group() == 2)).isEqualTo(quiet);
    assertThat(batch.size() - quiet.size()).isEqualTo(7);
  }

  /** Like Linux, it keeps the pages of a failed fsync in the cache, and never writes them. */
  private static final class ForgetfulDisk implements Disk {
    volatile boolean failNextSync;
    private final Set<Long> onlyCached = ConcurrentHashMap.newKeySet();
    private long lastPosition;

    @Override
    public void write(Path file, FileChannel channel, ByteBuffer bytes, long position)
        throws IOException {
      if (file.toString().endsWith(".segment") && bytes.hasRemaining()) {
        lastPosition = position;
        onlyCached.remove(position);
      }
      Disk.super.write(file, channel, bytes, position);
    }

    @Override
    public void sync(Path file, FileChannel channel) throws IOException {
      if (failNextSync) {
        failNextSync = false;
        onlyCached.add(lastPosition);
        throw new IOException("I/O error");
      }
    }

    void dropCache(Path file) throws IOException {
      try (FileChannel channel = FileChannel.open(file, WRITE)) {
        for (long position : onlyCached) {
          channel.write(ByteBuffer.allocate(SyncBatch.BLOCK_BYTES), position);
        }
      }
    }
  }
}
