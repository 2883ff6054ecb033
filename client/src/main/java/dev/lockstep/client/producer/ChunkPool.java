package dev.lockstep.client.producer;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The arrays of acknowledged batches, for the next ones. A producer's full buffer outlives each
 * collection, so new arrays would all be copied by it.
 */
final class ChunkPool {
  static final int CHUNK_BYTES = 64 << 10;

  private final int maxChunks;
  private final Deque<byte[]> free = new ArrayDeque<>();

  ChunkPool(int maxBytes) {
    maxChunks = maxBytes / CHUNK_BYTES;
  }

  byte[] take() {
    byte[] chunk = poll();
    return chunk != null ? chunk : new byte[CHUNK_BYTES];
  }

  private synchronized byte @Nullable [] poll() {
    return free.pollLast();
  }

  /** Nothing may refer to their bytes any more. */
  synchronized void giveBack(List<byte[]> chunks) {
    for (byte[] chunk : chunks) {
      if (free.size() < maxChunks) {
        free.add(chunk);
      }
    }
  }
}
