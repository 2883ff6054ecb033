package dev.lockstep.server.listener.kafka.api;

import dev.lockstep.server.runtime.concurrent.ByteBudget;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** What one request holds of its caller's quota until it is answered. */
public final class Charges {
  private final ByteBudget requests;
  private final Queue<Runnable> releases = new ConcurrentLinkedQueue<>();

  public Charges(ByteBudget requests) {
    this.requests = requests;
  }

  public void add(long heapBytes) {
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
