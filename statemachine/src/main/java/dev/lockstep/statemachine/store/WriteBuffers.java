package dev.lockstep.statemachine.store;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.rocksdb.WriteBatch;

/**
 * Rows that wait on the heap, so that RocksDB gets one write for many entries. Every entry rewrites
 * its replica's progress, head and producer, and only the last of each is written.
 */
final class WriteBuffers {
  private static final int MAX_BUFFER_BYTES = 64 << 10;

  /** What a row takes on the heap beside its key and value. */
  private static final int ROW_BYTES = 80;

  private final Consumer<Database.Change<WriteBatch>> writer;
  private final long maxBytes;
  private final AtomicLong totalBytes = new AtomicLong();
  private final Set<Buffer> waiting = ConcurrentHashMap.newKeySet();

  /** Beyond {@code maxBytes} in all buffers together, rows are written at once. */
  WriteBuffers(Consumer<Database.Change<WriteBatch>> writer, long maxBytes) {
    this.writer = writer;
    this.maxBytes = maxBytes;
  }

  Buffer create(long keyspace) {
    return new Buffer(keyspace);
  }

  long bytes() {
    return totalBytes.get();
  }

  /** Writes every row that was added before the call. */
  void drainAll() {
    List.copyOf(waiting).forEach(Buffer::drain);
  }

  /** The rows of one keyspace. It must be drained before that is read, or written otherwise. */
  final class Buffer {
    private final long keyspace;
    private final NavigableMap<byte[], byte[]> rows = new TreeMap<>(Arrays::compareUnsigned);

    /** It falls to 0 only once the rows are in RocksDB, so a reader that sees 0 needs no lock. */
    private volatile long bytes;

    private Buffer(long keyspace) {
      this.keyspace = keyspace;
    }

    /** The batch must have only puts. */
    synchronized void add(RowBatch batch) {
      long before = bytes;
      batch.forEachPut(this::put);
      if (before == 0) {
        waiting.add(this);
      }
      if (totalBytes.addAndGet(bytes - before) > maxBytes || bytes > MAX_BUFFER_BYTES) {
        write();
      }
    }

    private synchronized void put(byte[] key, byte[] value) {
      byte[] replaced = rows.put(key, value);
      bytes += value.length + (replaced == null ? key.length + ROW_BYTES : -replaced.length);
    }

    synchronized List<byte[]> values(byte[] key, byte[] from, byte[] to) {
      var values = new ArrayList<byte[]>();
      byte[] first = rows.get(key);
      if (first != null) {
        values.add(first);
        values.addAll(rows.subMap(from, to).values());
      }
      return values;
    }

    void drain() {
      if (bytes > 0) {
        write();
      }
    }

    private synchronized void write() {
      if (rows.isEmpty()) {
        return;
      }
      writer.accept(
          batch -> {
            for (Map.Entry<byte[], byte[]> row : rows.entrySet()) {
              batch.put(Keys.inKeyspace(keyspace, row.getKey()), row.getValue());
            }
          });
      rows.clear();
      waiting.remove(this);
      totalBytes.addAndGet(-bytes);
      bytes = 0;
    }
  }
}
