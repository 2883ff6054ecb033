package dev.lockstep.server.journal;

import static dev.lockstep.server.journal.Journals.entry;
import static dev.lockstep.server.journal.Journals.segment;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.io.MoreFiles;
import com.google.protobuf.ByteString;
import dev.lockstep.server.disk.CrashDisk;
import dev.lockstep.server.disk.DamageException;
import dev.lockstep.server.disk.Disk;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JournalDamageTest {
  private static final int HEAD = 3;

  private final Random random = Journals.seededRandom();
  private final ByteBuffer buffer = ByteBuffer.allocate(Round.MAX_BYTES);

  @TempDir Path directory;

  @Test
  void everyFlippedByteOfAClosedJournalIsDamage() throws IOException {
    try (Journal journal = Journals.open(directory)) {
      journal.log(1).saveVote(new Vote(2, "n1")).join();
      journal.log(1).append(entry("x".repeat(5000))).join();
    }
    Path file = segment(directory, 1);
    assertEachFlipIsDamage(file, Files.size(file), 1);
    Path manifest = directory.resolve("manifest");
    assertEachFlipIsDamage(manifest, Files.size(manifest), 1);
  }

  @Test
  void aFlippedByteInAnEarlierSegmentIsDamage() throws IOException {
    fillThreeSegments();
    for (int number = 1; number < HEAD; number++) {
      assertEachFlipIsDamage(
          segment(directory, number), Files.size(segment(directory, number)), 101);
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
    assertEachFlipIsDamage(file, Files.size(file) - Round.BLOCK_BYTES, 1);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, HEAD})
  void aShortenedOrMissingSegmentIsDamage(int number) throws IOException {
    fillThreeSegments();
    Path file = segment(directory, number);
    byte[] whole = Files.readAllBytes(file);
    for (int length = 0; length < whole.length; length += Round.BLOCK_BYTES / 2) {
      Files.write(file, Arrays.copyOf(whole, length));
      assertRefusedUntouched();
    }
    Files.delete(file);
    assertRefusedUntouched();
  }

  @Test
  void aMissingOrOlderManifestIsDamage() throws IOException {
    Path manifest = directory.resolve("manifest");
    Journals.open(directory).close();
    byte[] older = Files.readAllBytes(manifest);
    fillThreeSegments();

    Files.write(manifest, older);
    assertRefusedUntouched();
    Files.delete(manifest);
    assertRefusedUntouched();
  }

  @Test
  void anIdleJournalNotesItsLengthWithoutBeingClosed() throws IOException {
    try (Journal journal = Journals.open(directory)) {
      journal.log(1).append(entry("only")).join();
      await()
          .until(
              () -> Manifest.parse(Segments.manifestFile(directory).read()).headBytes(),
              bytes -> bytes == 2 * Round.BLOCK_BYTES);
    }
  }

  @Test
  void anEntryThatRotsWhileTheJournalIsOpenIsNotServed() throws IOException {
    fillThreeSegments();
    try (Journal journal = Journals.open(directory);
        var file = new RandomAccessFile(segment(directory, 1).toFile(), "rw")) {
      flip(file, 1000, 1);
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

  private void assertEachFlipIsDamage(Path path, long end, int stride) throws IOException {
    try (var file = new RandomAccessFile(path.toFile(), "rw")) {
      for (long position = 0; position < end; position += stride) {
        int mask = random.nextInt(1, 256);
        flip(file, position, mask);
        // Recovery alone for most, since a whole journal allocates its cache each time.
        assertThatThrownBy(
                () -> new Recovery(new Segments(directory, Disk.REAL), buffer).replay(),
                "byte %s of %s",
                position,
                path)
            .isInstanceOf(DamageException.class);
        if (position % 2048 == 0) {
          assertRefusedUntouched();
        }
        flip(file, position, mask);
      }
    }
    Journals.open(directory).close();
  }

  private static void flip(RandomAccessFile file, long position, int mask) throws IOException {
    file.seek(position);
    int value = file.read();
    file.seek(position);
    file.write(value ^ mask);
  }

  private void assertRefusedUntouched() throws IOException {
    Map<Path, ByteString> before = contents();
    assertThatThrownBy(() -> Journals.open(directory).close()).isInstanceOf(DamageException.class);
    assertThat(contents()).isEqualTo(before);
  }

  private Map<Path, ByteString> contents() throws IOException {
    var contents = new HashMap<Path, ByteString>();
    for (Path file : MoreFiles.listFiles(directory)) {
      contents.put(file, ByteString.copyFrom(Files.readAllBytes(file)));
    }
    return contents;
  }
}
