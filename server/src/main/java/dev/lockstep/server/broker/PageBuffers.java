package dev.lockstep.server.broker;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Off-heap memory that batches are read into, checked in and sent from. It is allocated when first
 * needed and then reused. When all of it is lent, readers use the heap rather than wait.
 */
final class PageBuffers {
  /** Room for the usual full batch. */
  static final int SLAB_BYTES = (1 << 20) + (16 << 10);

  private final long maxSlabs;
  private final Deque<ByteBuffer> spare = new ArrayDeque<>();
  private long slabs;

  PageBuffers(long maxBytes) {
    maxSlabs = maxBytes / SLAB_BYTES;
  }

  Lease lease() {
    return new Lease();
  }

  private synchronized @Nullable ByteBuffer take() {
    if (spare.isEmpty() && slabs < maxSlabs) {
      slabs++;
      return ByteBuffer.allocateDirect(SLAB_BYTES);
    }
    return spare.poll();
  }

  /** The last one returned is the next one lent, since it may still be in the processor's cache. */
  private synchronized void giveBack(List<ByteBuffer> lent) {
    lent.forEach(spare::push);
  }

  /**
   * The buffers of one answer. Close it only once nothing will look at their bytes again. It can
   * then serve the next answer.
   */
  final class Lease implements AutoCloseable {
    private final List<ByteBuffer> lent = new ArrayList<>();

    /** Of the last slab. */
    private int usedBytes;

    /** It may hold another caller's bytes, so fill all of it. */
    synchronized ByteBuffer allocate(int bytes) {
      if (lent.isEmpty() || bytes > SLAB_BYTES - usedBytes) {
        ByteBuffer slab = bytes <= SLAB_BYTES ? take() : null;
        if (slab == null) {
          return ByteBuffer.allocate(bytes);
        }
        lent.add(slab);
        usedBytes = 0;
      }
      usedBytes += bytes;
      return lent.get(lent.size() - 1).slice(usedBytes - bytes, bytes);
    }

    @Override
    public synchronized void close() {
      if (!lent.isEmpty()) {
        giveBack(lent);
        lent.clear();
      }
    }
  }
}
