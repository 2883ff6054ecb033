package dev.lockstep.cli.terminal;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;

/** Gives a command time to finish after SIGINT or SIGTERM. Close it when the command has. */
public final class GracefulShutdown implements AutoCloseable {
  private final CountDownLatch finished = new CountDownLatch(1);

  /** A signal runs {@code stop}. The JVM then waits for {@link #close}, up to the timeout. */
  public void onSignal(Runnable stop, Duration timeout) {
    Runnable hook =
        () -> {
          if (finished.getCount() > 0) {
            stop.run();
            boolean unused = Uninterruptibles.awaitUninterruptibly(finished, timeout);
          }
        };
    Runtime.getRuntime().addShutdownHook(new Thread(hook));
  }

  @Override
  public void close() {
    finished.countDown();
  }
}
