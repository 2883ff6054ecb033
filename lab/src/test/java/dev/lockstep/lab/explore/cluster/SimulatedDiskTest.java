package dev.lockstep.lab.explore.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SimulatedDiskTest {
  @TempDir Path scratch;
  private Path journal;
  private Path image;
  private SimulatedDisk disk;

  @BeforeEach
  void changeFilesWithoutSyncing() throws IOException {
    journal = Files.createDirectories(scratch.resolve("data/journal"));
    image = scratch.resolve("image");
    Files.writeString(journal.resolve("manifest"), "old");
    Files.writeString(journal.resolve("1.segment"), "reclaimed");
    disk = new SimulatedDisk("n1", scratch.resolve("data"), new EventSequencer(event -> {}));
    append("2.segment", "synced", true);
    disk.syncDirectory(journal);

    append("2.segment", "!".repeat(1000), false);
    append("3.segment", "synced, but not its name", true);
    append("manifest.new", "new", true);
    disk.rename(journal.resolve("manifest.new"), journal.resolve("manifest"));
    disk.delete(journal.resolve("1.segment"));
  }

  @Test
  void aCrashKeepsAllThatWasWrittenAndAllowsNoMore() throws IOException {
    disk.crash(image);

    assertThatThrownBy(() -> append("2.segment", "late", true)).isInstanceOf(IOException.class);
    assertThat(kept())
        .isEqualTo(
            Map.of(
                "manifest",
                "new",
                "2.segment",
                "synced" + "!".repeat(1000),
                "3.segment",
                "synced, but not its name"));
  }

  @Test
  void aPowerCutUndoesAllThatWasNotSynced() throws IOException {
    disk.cutPower(image, /* tear= */ false);

    assertThat(kept())
        .isEqualTo(Map.of("manifest", "old", "1.segment", "reclaimed", "2.segment", "synced"));
  }

  @Test
  void aPowerCutKeepsSyncedNamesAndMayTearAWrite() throws IOException {
    disk.syncDirectory(journal.resolve("."));
    disk.cutPower(image, /* tear= */ true);

    assertThat(kept())
        .isEqualTo(
            Map.of(
                "manifest",
                "new",
                "2.segment",
                "synced" + "!".repeat(512),
                "3.segment",
                "synced, but not its name"));
  }

  private void append(String name, String text, boolean sync) throws IOException {
    Path file = journal.resolve(name);
    try (var channel =
        FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
      disk.write(file, channel, UTF_8.encode(text), channel.size());
      if (sync) {
        disk.sync(file, channel);
      }
    }
  }

  private Map<String, String> kept() throws IOException {
    var files = new HashMap<String, String>();
    for (Path file : DirectoryImage.filesUnder(image)) {
      files.put(file.getFileName().toString(), Files.readString(file));
    }
    return files;
  }
}
