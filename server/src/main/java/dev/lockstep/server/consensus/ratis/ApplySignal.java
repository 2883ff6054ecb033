package dev.lockstep.server.consensus.ratis;

import java.util.concurrent.TimeUnit;
import org.apache.ratis.util.AwaitForSignal;

/**
 * Wakes a group's apply thread. Ratis's own signal is lost if nobody is waiting yet, which it makes
 * up for by polling ten times a second: latency when busy, and a busy core with many idle groups.
 */
final class ApplySignal extends AwaitForSignal {
  private boolean signalled;

  ApplySignal() {
    super("apply");
  }

  @Override
  public synchronized void await() throws InterruptedException {
    while (!signalled) {
      wait();
    }
    signalled = false;
  }

  /** Ignores the timeout, since no signal can be missed. */
  @Override
  public boolean await(long timeout, TimeUnit unit) throws InterruptedException {
    await();
    return true;
  }

  @Override
  public synchronized void signal() {
    signalled = true;
    notifyAll();
  }
}
