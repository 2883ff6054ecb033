package dev.lockstep.lab.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.lab.host.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FileCorrupterTest {
  private static final int SYNCED_BYTES = 8192;

  @Test
  void aTornTailBeginsRightAfterTheLastSyncBatchEvenIfFillerFollows(@TempDir Path data)
      throws IOException {
    var before = new byte[64 << 10];
    Arrays.fill(before, 0, SYNCED_BYTES, (byte) 1);
    Arrays.fill(before, SYNCED_BYTES, before.length, (byte) 0xa5);
    Path segment = Files.createDirectory(data.resolve("journal")).resolve("0000000001.segment");
    Files.write(segment, before);

    try (var workspace = new Workspace(data, data)) {
      FileCorrupter.tearTail(workspace, data, new SplittableRandom(1));
    }

    assertThat(segment).hasSize(before.length);
    assertThat(Arrays.mismatch(before, Files.readAllBytes(segment))).isEqualTo(SYNCED_BYTES);
  }
}
