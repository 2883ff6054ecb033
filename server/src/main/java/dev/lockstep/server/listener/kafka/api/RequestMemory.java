package dev.lockstep.server.listener.kafka.api;

import dev.lockstep.server.runtime.concurrent.ByteBudget;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** What one request holds of its caller's quota until it is answered. */
public final class RequestMemory {
  private static final int SMALL_BYTES = 16 << 10;

  private final ByteBudget requests;
  private final Queue<Runnable> releases = new ConcurrentLinkedQueue<>();
  private final Queue<Runnable> answerReleases = new ConcurrentLinkedQueue<>();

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

  /** For memory that the answer may be sent from. */
  public void onAnswerRelease(Runnable release) {
    answerReleases.add(release);
  }

  /** Call once nothing more is added. A second call does nothing. */
  public void release() {
    releaseAllButAnswer();
    runAll(answerReleases);
  }

  /** So that an answer that is not read keeps no other request from being admitted. */
  public void releaseAllButAnswer() {
    runAll(releases);
  }

  private static void runAll(Queue<Runnable> queue) {
    for (Runnable release = queue.poll(); release != null; release = queue.poll()) {
      release.run();
    }
  }
}
