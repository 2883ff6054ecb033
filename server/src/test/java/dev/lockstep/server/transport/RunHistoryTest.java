package dev.lockstep.server.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.state.RunPosition;
import dev.lockstep.server.storage.disk.Disk;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RunHistoryTest {
  @TempDir private Path directory;
  private long sequence;

  @Test
  void restartsLoseNoPosition() throws IOException {
    RunPosition first = reach(start(), 10);
    RunPosition second = reach(start(), 20);

    RunHistory third = start();

    assertThat(third.lacks(first)).isFalse();
    assertThat(third.lacks(second)).isFalse();
    assertThat(third.lacks(reach(third, 30))).isFalse();
  }

  @Test
  void aCopyOfARunningNodeLacksWhatCameAfterItEvenOnceItHasGoneFurther() throws IOException {
    RunPosition seen = reach(start(), 20);

    sequence = 10;
    reach(start(), 99);

    assertThat(start().lacks(seen)).isTrue();
  }

  @Test
  void aCopyOfAStoppedNodeLacksEveryLaterRun() throws IOException {
    start();
    byte[] copy = Files.readAllBytes(directory.resolve("runs"));
    RunPosition second = start().current();
    RunPosition third = start().current();

    Files.write(directory.resolve("runs"), copy);
    RunHistory restored = start();

    assertThat(restored.lacks(second)).isTrue();
    assertThat(restored.lacks(third)).isTrue();
  }

  @Test
  void oneRollbackIsFoundOnceAndTheNextAgain() throws IOException {
    RunPosition lost = reach(start(), 20);
    sequence = 10;
    start().noteRollbackFrom(lost);

    RunHistory later = start();
    assertThat(later.lacks(lost)).isFalse();

    RunPosition lostLater = reach(later, 30);
    sequence = 25;
    assertThat(start().lacks(lostLater)).isTrue();
  }

  @Test
  void theLast1024StartsAreRemembered() throws IOException {
    var unsynced =
        new Disk() {
          @Override
          public void sync(Path file, FileChannel channel) {}

          @Override
          public void syncDirectory(Path synced) {}
        };
    RunPosition lost = reach(start(), 20);
    sequence = 10;
    for (int run = 2; run < 1024; run++) {
      var unused = new RunHistory(directory, unsynced, () -> sequence);
    }

    assertThat(start().lacks(lost)).isTrue();
    assertThat(start().lacks(lost)).isFalse();
  }

  private RunHistory start() throws IOException {
    return new RunHistory(directory, Disk.REAL, () -> sequence);
  }

  private RunPosition reach(RunHistory run, long reached) {
    sequence = reached;
    return run.current();
  }
}
