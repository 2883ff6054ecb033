package dev.lockstep.server.storage.journal;

import static dev.lockstep.server.storage.journal.Journals.assertRefusedUntouched;
import static dev.lockstep.server.storage.journal.Journals.entry;
import static dev.lockstep.server.storage.journal.Journals.flip;
import static dev.lockstep.server.storage.journal.Journals.segment;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.lockstep.server.storage.disk.CrashDisk;
import dev.lockstep.server.storage.disk.DamageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Damage to the files of a journal that a real writer made. */
class JournalDamageTest {
  private static final int HEAD = 3;

  private final Random random = Journals.seededRandom();

  @TempDir Path directory;

  @Test
  void everyFlippedByteOfTheManifestIsDamage() throws IOException {
    fillThreeSegments();
    Path manifest = directory.resolve("manifest");
    for (long position = 0; position < Files.size(manifest); position++) {
      int mask = random.nextInt(1, 256);
      flip(manifest, position, mask);
      assertRefusedUntouched(directory);
      flip(manifest, position, mask);
    }
  }

  @Test
  void afterACrashTheSealAloneTellsDamageFromATornTail(@TempDir Path live) throws IOException {
    var disk = new CrashDisk(live);
    var cuts = new ArrayList<CrashDisk.Cut>();
    try (Journal journal = Journals.open(live, disk)) {
      journal.log(1).append(entry("first")).join();
      disk.watch(cuts::add);
      journal.log(1).append(entry("x".repeat(5000))).join();
    }
    cuts.stream()
        .filter(cut -> cut.step().equals("sync manifest.new"))
        .findFirst()
        .orElseThrow()
        .loseAllUnsynced(directory);

    Path file = segment(directory, 1);
    flip(file, Files.size(file) - 2 * SyncBatch.BLOCK_BYTES, 1);

    try (Journal journal = Journals.open(directory)) {
      assertThat(journal.log(1).lastIndex()).isEqualTo(2);
      assertThat(journal.damagedGroups()).containsExactly(1L);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, HEAD})
  void aShortenedOrMissingSegmentIsDamage(int number) throws IOException {
    fillThreeSegments();
    Path file = segment(directory, number);
    byte[] whole = Files.readAllBytes(file);
    for (int length = 0; length < whole.length; length += SyncBatch.BLOCK_BYTES / 2) {
      Files.write(file, Arrays.copyOf(whole, length));
      assertRefusedUntouched(directory);
    }
    Files.delete(file);
    assertRefusedUntouched(directory);
  }

  @Test
  void aMissingOrOlderManifestIsDamage() throws IOException {
    Path manifest = directory.resolve("manifest");
    Journals.open(directory).close();
    byte[] older = Files.readAllBytes(manifest);
    fillThreeSegments();

    Files.write(manifest, older);
    assertRefusedUntouched(directory);
    Files.delete(manifest);
    assertRefusedUntouched(directory);
  }

  @Test
  void anIdleJournalRecordsItsLengthWithoutBeingClosed() throws IOException {
    try (Journal journal = Journals.open(directory)) {
      journal.log(1).append(entry("only")).join();
      await()
          .until(
              () -> Manifest.parse(Segments.manifestFile(directory).read()).headBytes(),
              bytes -> bytes == 2 * SyncBatch.BLOCK_BYTES);
    }
  }

  @Test
  void anEntryCorruptedWhileTheJournalIsOpenIsNotServed() throws IOException {
    fillThreeSegments();
    try (Journal journal = Journals.open(directory)) {
      flip(segment(directory, 1), 1000, 1);
      assertThatThrownBy(() -> journal.log(1).read(1)).isInstanceOf(DamageException.class);
    }
  }

  private void fillThreeSegments() throws IOException {
    try (Journal journal = Journals.open(directory)) {
      while (journal.head() < HEAD) {
        journal.log(1).append(entry(1, Journals.randomBytes(random, 10_000))).join();
      }
    }
  }
}
