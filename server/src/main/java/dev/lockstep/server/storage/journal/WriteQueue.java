package dev.lockstep.server.storage.journal;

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
 * Frames waiting for a round: in order within a group, and taking turns between groups, so that a
 * busy group cannot starve a quiet one. Callers bound it by looking at {@link #bytes}.
 */
final class WriteQueue {
  record Write(Frame frame, CompletableFuture<Location> durable) {}

  /** A turn is measured in bytes, or small frames would each wait behind a large one. */
  private static final int TURN_BYTES = 256 << 10;

  private final Map<Long, Queue<Write>> byGroup = new HashMap<>();
  private final Queue<Queue<Write>> turns = new ArrayDeque<>();
  private volatile long bytes;
  private boolean closed;

  synchronized void add(Frame frame, CompletableFuture<Location> durable) {
    if (closed) {
      durable.completeExceptionally(new StateClosedException());
      return;
    }
    Queue<Write> queue = byGroup.computeIfAbsent(frame.group(), group -> new ArrayDeque<>(4));
    if (queue.isEmpty()) {
      turns.add(queue);
    }
    queue.add(new Write(frame, durable));
    bytes += frame.bytes();
    notifyAll();
  }

  /** The next round's writes. Empty once closed and drained, or after waiting; zero is for ever. */
  @SuppressWarnings("WaitNotInLoop") // Waking early costs one seal that could have waited.
  synchronized List<Write> take(long maxBytes, Duration patience) throws InterruptedException {
    if (turns.isEmpty() && !closed) {
      wait(patience.toMillis());
    }
    var taken = new ArrayList<Write>();
    long takenBytes = 0;
    while (!turns.isEmpty() && nextFits(turns.element(), maxBytes - takenBytes)) {
      Queue<Write> queue = turns.remove();
      long turnEnd = Math.min(maxBytes, takenBytes + TURN_BYTES);
      Write write;
      do {
        write = queue.remove();
        taken.add(write);
        takenBytes += write.frame().bytes();
      } while (nextFits(queue, turnEnd - takenBytes));
      if (queue.isEmpty()) {
        byGroup.remove(write.frame().group());
      } else {
        turns.add(queue);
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
    return closed && turns.isEmpty();
  }

  synchronized void close() {
    closed = true;
    notifyAll();
  }
}
