package dev.lockstep.cli.backup;

import dev.lockstep.cli.terminal.GracefulShutdown;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.backup.BackupContents;
import dev.lockstep.client.backup.BackupProgress;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** Work on a backup that shows its progress, and is given time to clean up after Ctrl-C. */
@FunctionalInterface
interface StoppableWork {
  Duration GRACE = Duration.ofSeconds(5);

  BackupContents run(BackupProgress progress) throws IOException;

  /** Empty if a signal stopped it, in which case the JVM is exiting with the signal's code. */
  static Optional<BackupContents> perform(Terminal terminal, StoppableWork work, String ifStopped)
      throws IOException {
    var shutdown = new GracefulShutdown();
    shutdown.onSignal(Thread.currentThread()::interrupt, GRACE);
    try (var bars = new StageProgress(terminal)) {
      return Optional.of(work.run(bars));
    } catch (IOException | RuntimeException e) {
      if (!Thread.currentThread().isInterrupted()) {
        throw e;
      }
      terminal.error(ifStopped);
      return Optional.empty();
    } finally {
      shutdown.close();
    }
  }
}
