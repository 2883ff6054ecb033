package dev.lockstep.statemachine.store;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.primitives.Bytes;
import com.google.common.primitives.Longs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.io.TempDirFactory;
import org.rocksdb.Options;
import org.rocksdb.RocksDBException;
import org.rocksdb.SstFileReader;
import org.rocksdb.TableProperties;

class DatabaseTest {
  /** On the disk: a native library may not load from shared memory. */
  @TempDir(factory = TempDirFactory.Standard.class)
  private Path directory;

  @Test
  void closingCancelsACompactionThatIsRunning() {
    var database = new Database(directory, 256 << 20, failure -> {});
    for (int table = 0; table < 3; table++) {
      int first = table;
      database.write(
          batch -> {
            for (long key = first; key < 1_500_000; key += 3) {
              batch.put(Longs.toByteArray(key), new byte[16]);
            }
          });
      database.flush();
    }
    var compaction =
        CompletableFuture.runAsync(() -> database.compact(new byte[] {0}, new byte[] {1}));
    await()
        .atMost(Duration.ofMinutes(1))
        .pollInterval(Duration.ofMillis(1))
        .until(() -> files().stream().filter(name -> name.endsWith(".sst")).count() > 3);

    database.close();

    assertThatThrownBy(compaction::join).hasCauseInstanceOf(StateClosedException.class);
  }

  @Test
  void aReadNeedsOnlyAPieceOfATablesIndex() throws RocksDBException {
    try (var database = new Database(directory, 128 << 20, failure -> {})) {
      database.write(
          batch -> {
            for (int key = 0; key < 10_000; key++) {
              batch.put(Bytes.concat(new byte[800], Longs.toByteArray(key)), new byte[800]);
            }
          });
      database.flush();
    }

    String name = files().stream().filter(file -> file.endsWith(".sst")).findAny().orElseThrow();
    try (var options = new Options();
        var table = new SstFileReader(options)) {
      table.open(directory.resolve(name).toString());
      TableProperties properties = table.getTableProperties();
      assertThat(properties.getIndexPartitions()).isGreaterThan(10);
      assertThat(properties.getTopLevelIndexSize()).isLessThan(properties.getIndexSize() / 10);
    }
  }

  @Test
  void openingAgainAndAgainGathersNoFiles(@TempDir Path state) {
    for (int start = 0; start < 25; start++) {
      try (var database = new Database(state, 16 << 20, failure -> {})) {
        database.write(batch -> batch.put(new byte[] {1}, new byte[] {1}));
      }
    }

    assertThat(state.toFile().list()).hasSizeLessThan(12);
  }

  @Test
  void aCrashLeavesNothingInTheTemporaryDirectory(@TempDir Path state)
      throws IOException, InterruptedException {
    Path abandoned = Files.createDirectory(directory.resolve("lockstep-rocksdb-1"));
    Files.createFile(abandoned.resolve("half of a library"));
    Files.setLastModifiedTime(abandoned, FileTime.fromMillis(0));

    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Djava.io.tmpdir=" + directory,
                "-cp",
                System.getProperty("java.class.path"),
                Crash.class.getName(),
                state.toString())
            .start();

    assertThat(process.waitFor(60, SECONDS)).isTrue();
    assertThat(process.exitValue()).isEqualTo(Crash.STATUS);
    assertThat(files()).isEmpty();
  }

  private List<String> files() {
    return List.of(directory.toFile().list());
  }

  static final class Crash {
    static final int STATUS = 42;

    private Crash() {}

    public static void main(String[] args) {
      var unused = new Database(Path.of(args[0]), 16 << 20, failure -> {});
      Runtime.getRuntime().halt(STATUS);
    }
  }
}
