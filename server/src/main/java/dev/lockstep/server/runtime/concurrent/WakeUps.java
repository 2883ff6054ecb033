package dev.lockstep.server.runtime.concurrent;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds back a thread's wake-ups of other threads until it has finished a burst of work. The woken
 * thread then finds the whole burst waiting, and makes one fsync or one socket write of it.
 */
public final class WakeUps {
  private static final Logger LOG = LoggerFactory.getLogger(WakeUps.class);

  /** A longer burst should keep the other threads busy meanwhile. */
  private static final int MAX_REQUESTS_HELD = 128;

  private static final ThreadLocal<WakeUps> OF_THREAD = ThreadLocal.withInitial(WakeUps::new);
  private static final Set<WakeUps> HOLDING = ConcurrentHashMap.newKeySet();

  private List<Runnable> held = new ArrayList<>();

  // Confined to the thread.
  private int depth;
  private int requests;

  private WakeUps() {}

  /** Runs the work, and then the wake-ups that it has asked for. */
  public static void holdDuring(Runnable work) {
    WakeUps own = OF_THREAD.get();
    own.depth++;
    try {
      work.run();
    } finally {
      if (--own.depth == 0) {
        own.releaseOwn();
      }
    }
  }

  /**
   * Runs the wake-up now, or once for all requests of this burst. It may run on any thread, and
   * must not block.
   */
  public static void request(Runnable wakeUp) {
    WakeUps own = OF_THREAD.get();
    if (own.depth == 0) {
      run(wakeUp);
      return;
    }
    own.hold(wakeUp);
    if (++own.requests >= MAX_REQUESTS_HELD) {
      own.releaseOwn();
    }
  }

  /** For a thread that is about to wait in the middle of a burst. */
  public static void release() {
    OF_THREAD.get().releaseOwn();
  }

  /** For a timer, so that a thread that blocks in a burst delays nothing for long. */
  public static void releaseAll() {
    HOLDING.forEach(other -> other.take().forEach(WakeUps::run));
  }

  /** Its failure is neither the concern of this thread nor of the other wake-ups. */
  private static void run(Runnable wakeUp) {
    try {
      wakeUp.run();
    } catch (RuntimeException | Error e) {
      LOG.error("A wake-up failed", e);
    }
  }

  private synchronized void hold(Runnable wakeUp) {
    if (held.isEmpty()) {
      HOLDING.add(this);
    }
    if (!held.contains(wakeUp)) {
      held.add(wakeUp);
    }
  }

  private void releaseOwn() {
    // A wake-up may ask for another.
    while (requests > 0) {
      requests = 0;
      take().forEach(WakeUps::run);
    }
  }

  private synchronized List<Runnable> take() {
    List<Runnable> taken = held;
    held = new ArrayList<>();
    HOLDING.remove(this);
    return taken;
  }
}
