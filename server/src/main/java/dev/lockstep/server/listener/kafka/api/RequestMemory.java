package dev.lockstep.server.listener.kafka.api;

import dev.lockstep.server.runtime.concurrent.ByteBudget;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** What one request holds of its caller's quota until it is answered. */
public final class RequestMemory {
  private static final int SMALL_BYTES = 16 << 10;

  private final ByteBudget requests;
  private final Queue<Runnable> releases = new ConcurrentLinkedQueue<>();

  public RequestMemory(ByteBudget requests) {
    this.requests = requests;
  }

  /**
   * For what a request has grown to since it was admitted by its size.
   *
   * @throws ProtocolViolation if that is much, and too many others have grown as well
   */
  public void add(long heapBytes) {
    if (heapBytes > SMALL_BYTES && requests.isOverdrawn()) {
      throw new ProtocolViolation("Its caller's requests take too much of memory-budget.");
    }
    requests.charge(heapBytes);
    onRelease(() -> requests.release(heapBytes));
  }

  public void onRelease(Runnable release) {
    releases.add(release);
  }

  /** Call once nothing more is added. A second call does nothing. */
  public void release() {
    for (Runnable release = releases.poll(); release != null; release = releases.poll()) {
      release.run();
    }
  }
}
