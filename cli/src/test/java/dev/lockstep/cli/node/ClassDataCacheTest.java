package dev.lockstep.cli.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClassDataCacheTest {
  private static final List<String> CLASSES = List.of("java/lang/Object", "no/such/Class");

  @TempDir private Path directory;

  @BeforeEach
  void needsRoom() {
    assumeThat(directory.toFile().getUsableSpace())
        .as("free bytes")
        .isGreaterThan(2 * ClassDataCache.MIN_FREE_BYTES);
  }

  @Test
  void aNewArchiveDisplacesTheOneThatWasUsedLongestAgo() throws Exception {
    for (int i = 0; i < ClassDataCache.MAX_ARCHIVES; i++) {
      Path old = Files.createFile(directory.resolve(i + ".jsa"));
      Files.setLastModifiedTime(old, FileTime.fromMillis(i * 60_000L));
    }
    Files.writeString(directory.resolve("draft"), "left by a node that was killed");

    new ClassDataCache(directory).make(directory.resolve("new.jsa"), CLASSES, List.of());

    assertThat(directory.toFile().list())
        .containsExactlyInAnyOrder("1.jsa", "2.jsa", "new.jsa", "lock");
    assertThat(Files.size(directory.resolve("new.jsa"))).isGreaterThan(1 << 20);
  }

  @Test
  void aFailureLeavesNoArchive() {
    var cache = new ClassDataCache(directory);

    assertThatThrownBy(() -> cache.make(directory.resolve("new.jsa"), CLASSES, List.of("-wrong")))
        .isInstanceOf(IOException.class)
        .hasMessageContaining("exited with 1");
    assertThat(directory.toFile().list()).containsExactly("lock");
  }
}
