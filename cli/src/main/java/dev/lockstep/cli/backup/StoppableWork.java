package dev.lockstep.cli.backup;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.backup.BackupContents;
import dev.lockstep.client.backup.BackupProgress;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;

/** Work on a backup that shows its progress, and is given time to clean up after Ctrl-C. */
@FunctionalInterface
interface StoppableWork {
  Duration GRACE = Duration.ofSeconds(5);

  BackupContents run(BackupProgress progress) throws IOException;

  /** Empty if a signal stopped it, in which case the JVM is exiting with the signal's code. */
  static Optional<BackupContents> perform(StoppableWork work, String ifStopped) throws IOException {
    Thread worker = Thread.currentThread();
    var ended = new CountDownLatch(1);
    Runnable stop =
        () -> {
          if (ended.getCount() > 0) {
            worker.interrupt();
            boolean unused = Uninterruptibles.awaitUninterruptibly(ended, GRACE);
          }
        };
    Runtime.getRuntime().addShutdownHook(new Thread(stop));
    try (var bars = new StageProgress()) {
      return Optional.of(work.run(bars));
    } catch (IOException | RuntimeException e) {
      if (!worker.isInterrupted()) {
        throw e;
      }
      Terminal.error(ifStopped);
      return Optional.empty();
    } finally {
      ended.countDown();
    }
  }
}
