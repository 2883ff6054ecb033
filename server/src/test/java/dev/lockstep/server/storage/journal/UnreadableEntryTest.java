package dev.lockstep.server.storage.journal;

import static dev.lockstep.server.storage.journal.Journals.entriesOf;
import static dev.lockstep.server.storage.journal.Journals.entry;
import static dev.lockstep.server.storage.journal.Journals.segment;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.server.storage.disk.CrashDisk;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The life of an entry whose data is damaged: the second of group 1. */
class UnreadableEntryTest {
  private static final Entry CONFIGURATION = Journals.configuration(1, "n1 n2 n3");
  private static final Entry DAMAGED = entry(2, ByteString.copyFromUtf8("broken"));
  private static final Entry AFTER = entry(3, ByteString.copyFromUtf8("after"));
  private static final Entry FILLER = entry("x".repeat(Journals.SEGMENT_BYTES));

  @TempDir Path directory;
  private long address;

  @BeforeEach
  void write() throws IOException {
    try (Journal journal = Journals.open(directory)) {
      for (Entry entry : List.of(CONFIGURATION, DAMAGED, AFTER)) {
        journal.log(1).append(entry).join();
      }
      address = journal.log(1).take(2).address();
      journal.log(2).append(entry("neighbour")).join();
      journal.log(3).append(FILLER).join();
    }
  }

  @Test
  void itKeepsItsPlaceAndTheLogGoesOn() throws IOException {
    Journals.flip(directory, address);
    try (Journal journal = Journals.open(directory)) {
      assertOnlyItIsUnreadable(journal);
      assertThat(journal.damagedGroups()).containsExactly(1L);
      journal.log(1).append(AFTER).join();
      assertThat(journal.log(1).read(4)).contains(AFTER);
    }
  }

  @Test
  void itIsCarriedForwardAsUnreadableAgainAndAgain() throws IOException {
    try (Journal journal = Journals.open(directory)) {
      Journals.flip(directory, address);
      leaveOldSegments(journal);
      assertOnlyItIsUnreadable(journal);
    }
    for (int opening = 0; opening < 2; opening++) {
      try (Journal journal = Journals.open(directory)) {
        assertThat(journal.damagedGroups()).containsExactly(1L);
        assertOnlyItIsUnreadable(journal);
        leaveOldSegments(journal);
        assertOnlyItIsUnreadable(journal);
      }
    }
  }

  @Test
  void aPowerCutWhileItIsCarriedForwardChangesNothing(@TempDir Path image) throws IOException {
    Random random = Journals.seededRandom();
    Journals.flip(directory, address);
    var disk = new CrashDisk(directory);
    var cuts = new ConcurrentLinkedQueue<CrashDisk.Cut>();
    disk.watch(cuts::add);
    try (Journal journal = Journals.open(directory, disk)) {
      leaveOldSegments(journal);
    }

    assertThat(cuts).extracting(CrashDisk.Cut::step).contains("delete 0000000001.segment");
    for (CrashDisk.Cut cut : cuts) {
      cut.losePower(image, random);
      try (Journal journal = Journals.open(image)) {
        assertOnlyItIsUnreadable(journal);
        assertThat(journal.damagedGroups()).containsExactly(1L);
      }
    }
  }

  @Test
  void purgedItIsReportedUntilTheReplayStartHasPassedIt() throws IOException {
    Journals.flip(directory, address);
    try (Journal journal = Journals.open(directory)) {
      journal.log(1).purge(2);
    }
    try (Journal journal = Journals.open(directory)) {
      assertThat(journal.log(1).base()).isEqualTo(new LogPosition(2, 2));
      assertThat(journal.damagedGroups()).containsExactly(1L);
      leaveOldSegments(journal);
    }
    try (Journal journal = Journals.open(directory)) {
      assertThat(entriesOf(journal.log(1))).containsExactly(AFTER);
      assertThat(journal.damagedGroups()).isEmpty();
    }
  }

  @Test
  void truncatedItGivesItsIndexToAReadableEntry() throws IOException {
    Journals.flip(directory, address);
    try (Journal journal = Journals.open(directory)) {
      leaveOldSegments(journal);
      journal.log(1).truncate(2).join();
      journal.log(1).append(AFTER).join();
    }
    try (Journal journal = Journals.open(directory)) {
      assertThat(entriesOf(journal.log(1))).containsExactly(CONFIGURATION, AFTER);
    }
  }

  @Test
  void whatIsOnTheHeapSurvivesTheLossOfItsSegments() throws IOException {
    try (Journal journal = Journals.open(directory)) {
      journal.log(4).append(CONFIGURATION).join();
      journal.log(4).take(1);
      journal.log(4).append(AFTER).join();
      // Enough to push those two out of the tail cache.
      for (int i = 0; i < 3; i++) {
        journal.log(3).append(entry("x".repeat(3 << 20))).join();
      }
      journal.log(3).purge(journal.log(3).lastIndex());
      for (int old : journal.segmentSizes(0).headMap(journal.head() - 1).keySet()) {
        Files.write(segment(directory, old), new byte[0]);
      }
      assertThat(journal.log(1).read(1)).contains(CONFIGURATION);
      leaveOldSegments(journal);
    }
    try (Journal journal = Journals.open(directory)) {
      assertThat(journal.log(1).read(1)).contains(CONFIGURATION);
      assertThat(entriesOf(journal.log(4))).containsExactly(CONFIGURATION, AFTER);
      assertThat(journal.damagedGroups()).containsExactlyInAnyOrder(1L, 2L);
    }
  }

  @Test
  void aReadThatFailsForAnotherReasonGivesNothingUp(@TempDir Path aside) throws IOException {
    Path file = segment(directory, 1);
    try (Journal journal = Journals.open(directory)) {
      Files.move(file, aside.resolve("segment"));
      Files.createDirectory(file);
      assertThatThrownBy(() -> journal.startReplayAt(2))
          .isExactlyInstanceOf(StorageException.class);
      Files.delete(file);
      Files.move(aside.resolve("segment"), file);

      leaveOldSegments(journal);
      assertThat(entriesOf(journal.log(1))).containsExactly(CONFIGURATION, DAMAGED, AFTER);
    }
  }

  private static void leaveOldSegments(Journal journal) throws IOException {
    journal.log(3).append(FILLER).join();
    int head = journal.head();
    journal.startReplayAt(head);
    for (int old : journal.segmentSizes(0).headMap(head).keySet()) {
      journal.delete(old);
    }
  }

  private static void assertOnlyItIsUnreadable(Journal journal) {
    GroupLog log = journal.log(1);
    assertThat(log.read(1)).contains(CONFIGURATION);
    assertThat(log.termAt(2)).isEqualTo(2);
    assertThat(log.fromHeap(2)).isEmpty();
    assertThatThrownBy(() -> log.read(2)).isInstanceOf(DamageException.class);
    assertThatThrownBy(() -> log.take(2)).isInstanceOf(DamageException.class);
    assertThat(log.read(3)).contains(AFTER);
    assertThat(log.durableIndex()).isEqualTo(3);
    assertThat(entriesOf(journal.log(2))).containsExactly(entry("neighbour"));
  }
}
