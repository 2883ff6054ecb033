package dev.lockstep.statemachine;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.extension.AnnotatedElementContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.io.TempDirFactory;

/**
 * Puts temporary directories in memory where there is room. RocksDB syncs several files at each
 * open and flush, and no test here depends on that: a crash is a close without a flush.
 */
public final class MemoryTempDirs implements TempDirFactory {
  private static final Path SHARED_MEMORY = Path.of("/dev/shm");
  private static final long MIN_FREE_BYTES = 1 << 30;

  public static Path create() throws IOException {
    return Files.isWritable(SHARED_MEMORY)
            && SHARED_MEMORY.toFile().getUsableSpace() >= MIN_FREE_BYTES
        ? Files.createTempDirectory(SHARED_MEMORY, "lockstep-test")
        : Files.createTempDirectory("lockstep-test");
  }

  @Override
  public Path createTempDirectory(AnnotatedElementContext element, ExtensionContext extension)
      throws IOException {
    return create();
  }
}
