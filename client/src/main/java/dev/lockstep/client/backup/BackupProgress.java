package dev.lockstep.client.backup;

/** Receives progress, on the thread that does it. Whatever it throws ends the work. */
@FunctionalInterface
public interface BackupProgress {
  BackupProgress IGNORED = (stage, doneBytes, totalBytes) -> {};

  /** A backup copies and then checks. A restore checks and then restores. */
  enum Stage {
    COPYING,
    CHECKING,
    RESTORING
  }

  /** While copying, the total is an estimate, and what is done may fall back. */
  void reached(Stage stage, long doneBytes, long totalBytes);
}
