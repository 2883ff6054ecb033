package dev.lockstep.server.backup;

import dev.lockstep.client.backup.BackupProgress;

/** Does something in the middle of a backup or a restore, which waits for it. */
final class Moment implements BackupProgress {
  private final Stage stage;
  private final long afterBytes;
  private final Runnable action;
  private boolean passed;

  Moment(Stage stage, long afterBytes, Runnable action) {
    this.stage = stage;
    this.afterBytes = afterBytes;
    this.action = action;
  }

  /** Ends the work with an {@link IllegalStateException}. */
  static Moment failing(Stage stage, long afterBytes) {
    return new Moment(
        stage,
        afterBytes,
        () -> {
          throw new IllegalStateException("cut off");
        });
  }

  @Override
  public void reached(Stage now, long doneBytes, long totalBytes) {
    if (!passed && now == stage && doneBytes >= afterBytes) {
      passed = true;
      action.run();
    }
  }
}
