package dev.lockstep.cli.backup;

import dev.lockstep.cli.terminal.Progress;
import dev.lockstep.client.backup.BackupProgress;
import org.jspecify.annotations.Nullable;

/** A progress bar for each stage in turn. */
final class StageProgress implements BackupProgress, AutoCloseable {
  private Progress bar = Progress.hidden();
  private @Nullable Stage shown;
  private long shownBytes;

  @Override
  public void reached(Stage stage, long doneBytes, long totalBytes) {
    if (stage != shown) {
      bar.close();
      bar = Progress.ofBytes(label(stage), totalBytes);
      shown = stage;
      shownBytes = 0;
    }
    bar.advance(doneBytes - shownBytes);
    shownBytes = doneBytes;
  }

  private static String label(Stage stage) {
    return switch (stage) {
      case COPYING -> "Copying";
      case CHECKING -> "Checking";
      case RESTORING -> "Restoring";
    };
  }

  @Override
  public void close() {
    bar.close();
  }
}
