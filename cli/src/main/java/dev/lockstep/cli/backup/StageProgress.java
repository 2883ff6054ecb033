package dev.lockstep.cli.backup;

import static com.google.common.base.CaseFormat.UPPER_CAMEL;
import static com.google.common.base.CaseFormat.UPPER_UNDERSCORE;

import dev.lockstep.cli.terminal.Progress;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.backup.BackupProgress;
import org.jspecify.annotations.Nullable;

/** A progress bar for each stage in turn. */
final class StageProgress implements BackupProgress, AutoCloseable {
  private final Terminal terminal;
  private Progress bar;
  private @Nullable Stage shown;
  private long shownBytes;

  StageProgress(Terminal terminal) {
    this.terminal = terminal;
    bar = Progress.hidden(terminal);
  }

  @Override
  public void reached(Stage stage, long doneBytes, long totalBytes) {
    if (stage != shown) {
      bar.close();
      bar = Progress.ofBytes(terminal, UPPER_UNDERSCORE.to(UPPER_CAMEL, stage.name()), totalBytes);
      shown = stage;
      shownBytes = 0;
    }
    bar.advance(doneBytes - shownBytes);
    shownBytes = doneBytes;
  }

  @Override
  public void close() {
    bar.close();
  }
}
