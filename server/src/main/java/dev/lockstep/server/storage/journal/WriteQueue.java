package dev.lockstep.server.storage.journal;

import dev.lockstep.server.runtime.concurrent.WakeUps;
import dev.lockstep.statemachine.store.StateClosedException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;

/**
 * Frames waiting for a sync batch: in order within a group, and round-robin between groups, so that
 * a busy group cannot starve a quiet one. Callers bound it by looking at {@link #bytes}.
 */
final class WriteQueue {
  record Write(JournalFrame frame, CompletableFuture<Location> durable) {}

  /** A group's share of a pass is in bytes, or small frames would each wait behind a large one. */
  private static final int QUANTUM_BYTES = 256 << 10;

  private final Map<Long, Queue<Write>> byGroup = new HashMap<>();
  private final Queue<Queue<Write>> ready = new ArrayDeque<>();
  private final Runnable wakeUp = this::wakeWriter;
  private volatile long bytes;
  private boolean closed;

  void add(JournalFrame frame, CompletableFuture<Location> durable) {
    if (!offer(frame, durable)) {
      durable.completeExceptionally(new StateClosedException());
    } else if (frame instanceof JournalFrame.Put) {
      WakeUps.request(wakeUp);
    } else { // The caller of a vote waits for it.
      wakeWriter();
    }
  }

  private synchronized void wakeWriter() {
    // Or it would seal early.
    if (!ready.isEmpty()) {
      notifyAll();
    }
  }

  private synchronized boolean offer(JournalFrame frame, CompletableFuture<Location> durable) {
    if (closed) {
      return false;
    }
    Queue<Write> queue = byGroup.computeIfAbsent(frame.group(), group -> new ArrayDeque<>(4));
    if (queue.isEmpty()) {
      ready.add(queue);
    }
    queue.add(new Write(frame, durable));
    bytes += frame.bytes();
    return true;
  }

  /** The next sync batch. Empty once closed and drained, or after the timeout; zero is none. */
  @SuppressWarnings("WaitNotInLoop") // Waking early costs one seal that could have waited.
  synchronized List<Write> take(long maxBytes, Duration timeout) throws InterruptedException {
    if (ready.isEmpty() && !closed) {
      wait(timeout.toMillis());
    }
    return poll(maxBytes);
  }

  /** As {@link #take}, without waiting. */
  synchronized List<Write> poll(long maxBytes) {
    var taken = new ArrayList<Write>();
    long takenBytes = 0;
    while (!ready.isEmpty() && nextFits(ready.element(), maxBytes - takenBytes)) {
      Queue<Write> queue = ready.remove();
      long quantumEnd = Math.min(maxBytes, takenBytes + QUANTUM_BYTES);
      Write write;
      do {
        write = queue.remove();
        taken.add(write);
        takenBytes += write.frame().bytes();
      } while (nextFits(queue, quantumEnd - takenBytes));
      if (queue.isEmpty()) {
        byGroup.remove(write.frame().group());
      } else {
        ready.add(queue);
      }
    }
    bytes -= takenBytes;
    return taken;
  }

  private static boolean nextFits(Queue<Write> queue, long room) {
    return !queue.isEmpty() && queue.element().frame().bytes() <= room;
  }

  long bytes() {
    return bytes;
  }

  synchronized boolean isFinished() {
    return closed && ready.isEmpty();
  }

  synchronized void close() {
    closed = true;
    notifyAll();
  }
}
