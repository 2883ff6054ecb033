package dev.lockstep.server.storage.journal;

import static dev.lockstep.server.storage.journal.Journals.entriesOf;
import static dev.lockstep.server.storage.journal.SyncBatch.BLOCK_BYTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.peer.Entry;
import dev.lockstep.server.storage.disk.CrashDisk;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.disk.UnsyncedDisk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Drives the head segment without the journal's thread, so that no pause changes what is filled.
 */
class FillerTest {
  private static final int BATCHES = 12;

  private final Random random = Journals.seededRandom();
  private final List<Entry> written = new ArrayList<>();
  private long salt;

  @TempDir Path directory;
  @TempDir Path image;

  @Test
  void onlyARunOfSmallSyncBatchesGetsFillerAndItsRemovalLeavesThemWhole() throws IOException {
    try (SegmentWriter head = open(new UnsyncedDisk())) {
      append(head, 7, 100);
      head.notePause();
      append(head, 1, 100);
      append(head, 1, 17_000);
      append(head, 7, 100);
      assertThat(segment(directory)).hasSize(head.size());

      append(head, 2, 100);
      assertThat(segment(directory)).hasSize(2L * Journals.SEGMENT_BYTES);

      head.removeFiller();
      assertThat(segment(directory)).hasSize(head.size());
    }
    assertOpensWhole(directory);
  }

  @Test
  void fillerThatACrashLeavesIsNoTornSyncBatch() throws IOException {
    int end = writeWithFiller();

    assertOpensWhole(directory);
    assertThat(segment(directory)).hasSize(end + BLOCK_BYTES); // The seal.
  }

  @Test
  void aDamagedLastSyncBatchBeforeFillerIsStillNoticed() throws IOException {
    int end = writeWithFiller();
    byte[] bytes = Files.readAllBytes(segment(directory));
    Arrays.fill(bytes, end - BLOCK_BYTES, end, (byte) 0);
    Files.write(segment(directory), bytes);

    try (Journal journal = Journals.open(directory)) {
      assertThat(entriesOf(journal.log(1))).isEqualTo(written.subList(0, BATCHES - 1));
      assertThat(journal.abstentions().of(1)).isPresent();
    }
  }

  @Test
  void aPowerCutWhileFillingOverwritingOrRemovingLosesNothingSynced() throws IOException {
    record CrashPoint(CrashDisk.Cut cut, int synced) {}
    var points = new ArrayList<CrashPoint>();
    var disk = new CrashDisk(directory);
    try (SegmentWriter head = open(disk)) {
      disk.watch(cut -> points.add(new CrashPoint(cut, written.size())));
      append(head, 9, 100);
      append(head, 2, 9_000);
      assertThat(head.hasFiller()).isTrue();
      head.removeFiller();
      append(head, 2, 9_000);
    }

    for (CrashPoint point : points) {
      for (int tear = 0; tear < 4; tear++) {
        point.cut().losePower(image, random);
        try (Journal journal = Journals.open(image)) {
          List<Entry> recovered = entriesOf(journal.log(1));
          assertThat(recovered)
              .hasSizeGreaterThanOrEqualTo(point.synced())
              .isEqualTo(written.subList(0, recovered.size()));
        }
      }
    }
  }

  /** Returns where the sync batches end. */
  private int writeWithFiller() throws IOException {
    try (SegmentWriter head = open(new UnsyncedDisk())) {
      append(head, BATCHES, 100);
      assertThat(Files.size(segment(directory))).isGreaterThan(head.size());
      return Math.toIntExact(head.size());
    }
  }

  private void assertOpensWhole(Path journalDirectory) throws IOException {
    try (Journal journal = Journals.open(journalDirectory)) {
      assertThat(entriesOf(journal.log(1))).isEqualTo(written);
      assertThat(journal.abstentions().isEmpty()).isTrue();
      assertThat(journal.damagedGroups()).isEmpty();
    }
  }

  private SegmentWriter open(Disk disk) throws IOException {
    salt = new Segments(directory, disk).manifest().salt();
    return new SegmentWriter(
        segment(directory),
        new JournalOptions(
            disk,
            2L * Journals.SEGMENT_BYTES,
            JournalOptions.MIN_CACHE_BYTES,
            0,
            /* directIo= */ false));
  }

  private void append(SegmentWriter head, int count, int bytes) throws IOException {
    for (int i = 0; i < count; i++) {
      long index = written.size() + 1;
      Entry entry = Journals.entry(1, Journals.randomBytes(random, bytes));
      List<JournalFrame> frames = List.of(new JournalFrame.Put(1, index, entry));
      ByteBuffer batch = ByteBuffer.allocate(SyncBatch.bytesFor(frames));
      var unused = SyncBatch.write(frames, batch, Location.address(1, head.size()), index, salt);
      head.appendDurably(batch);
      written.add(entry);
    }
  }

  private static Path segment(Path journalDirectory) {
    return Journals.segment(journalDirectory, 1);
  }
}
