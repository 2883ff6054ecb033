package dev.lockstep.statemachine.store;

import com.google.protobuf.ByteString;
import com.google.protobuf.Parser;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.function.Supplier;

/** The rows of one replica, or of a snapshot transfer that will replace them. */
public final class Keyspace {
  private final Database database;
  private final long number;
  private final WriteBuffers.Buffer buffer;

  /** Fair, so that background work which takes it step after step does not starve apply. */
  private final Lock writers = new ReentrantLock(/* fair= */ true);

  private final AtomicLong generation = new AtomicLong();
  private volatile boolean dropped;
  private GarbageRange garbage = GarbageRange.NONE;
  private long lastGarbageBytes;

  Keyspace(Database database, long number) {
    this.database = database;
    this.number = number;
    buffer = database.buffers().create(number);
  }

  public RowCursor cursor() {
    buffer.drain();
    var cursor = new RowCursor(database, number);
    // Checked afterwards: a cursor made before the mark still sees every row.
    if (dropped) {
      cursor.close();
      throw new StateClosedException();
    }
    return cursor;
  }

  public RowView view() {
    buffer.drain();
    var view = new RowView(database, number);
    if (dropped) {
      view.close();
      throw new StateClosedException();
    }
    return view;
  }

  /**
   * From the write buffer alone, at one point in time: the key's value, and then those from one key
   * up to another. Empty if the buffer lacks the first.
   */
  public List<byte[]> buffered(byte[] key, byte[] from, byte[] to) {
    return buffer.values(key, from, to);
  }

  /** One row as it is now. */
  public <T> Optional<T> find(byte[] key, Parser<T> parser) {
    try (RowView rows = view()) {
      return rows.find(key, parser);
    }
  }

  /** Visible at once, durable after the next {@link StateStore#flush}. */
  public synchronized void write(RowBatch rows) {
    if (dropped) {
      throw new StateClosedException();
    }
    buffer.drain();
    database.write(batch -> rows.addTo(batch, number));
    if (rows.garbage().bytes() > 0) {
      garbage = garbage.plus(rows.garbage());
      database.noteRelease();
    }
  }

  /**
   * As {@link #write}, and cheaper for a run of small writes. A crash may lose it and yet keep a
   * later write to another keyspace.
   */
  public synchronized void writeBuffered(RowBatch rows) {
    if (dropped || !rows.onlyPuts()) {
      write(rows);
    } else {
      buffer.add(rows);
    }
  }

  /** Writes if the condition holds, with no other write in between. Returns whether it did. */
  public synchronized boolean writeIf(BooleanSupplier condition, RowBatch rows) {
    boolean holds = condition.getAsBoolean();
    if (holds) {
      write(rows);
    }
    return holds;
  }

  /**
   * Reads what the disk holds from one key up to another, bypassing RocksDB's cache.
   *
   * @param direct whether to bypass the page cache too
   * @param throttle called periodically with the bytes read since its last call
   * @throws CorruptTableException if a file is damaged or gone
   */
  public void readBack(byte[] from, byte[] to, boolean direct, LongConsumer throttle) {
    database.readBack(Keys.inKeyspace(number, from), Keys.inKeyspace(number, to), direct, throttle);
  }

  /** Throws {@link CorruptTableException} if the store would not open again for lack of a file. */
  public void checkFilesExist() {
    database.checkFilesExist();
  }

  /** The node's one meter. */
  public AppendMeter appends() {
    return database.appends();
  }

  /** Signals that the rows are about to be replaced, in more than one write. */
  public void beginGeneration() {
    generation.incrementAndGet();
  }

  /** If it is the same after a view was made as before, no replacement has begun in between. */
  public long generation() {
    return generation.get();
  }

  /** Excludes other writers, for read-modify-write work. Reentrant. */
  public <T> T exclusively(Supplier<T> work) {
    writers.lock();
    try {
      return work.get();
    } finally {
      writers.unlock();
    }
  }

  public void exclusively(Runnable work) {
    writers.lock();
    try {
      work.run();
    } finally {
      writers.unlock();
    }
  }

  /** Compacts the garbage away, if it has stopped growing since the last call, or is huge. */
  void collectGarbage() {
    takeGarbage()
        .ifPresent(dead -> database.compact(inKeyspace(dead.from()), inKeyspace(dead.to())));
  }

  private synchronized Optional<GarbageRange> takeGarbage() {
    GarbageRange dead = garbage;
    boolean due =
        dead.isLargeEnough(/* growing= */ dead.bytes() != lastGarbageBytes)
            && dead.isWorthRewriting(
                database.bytesBetween(inKeyspace(dead.from()), inKeyspace(dead.to())));
    garbage = due ? GarbageRange.NONE : dead;
    lastGarbageBytes = garbage.bytes();
    return due ? Optional.of(dead) : Optional.empty();
  }

  private byte[] inKeyspace(ByteString key) {
    return Keys.inKeyspace(number, key.toByteArray());
  }

  synchronized void markDropped() {
    // Now, so that the deletion of the keyspace covers these rows too.
    buffer.drain();
    dropped = true;
  }

  long number() {
    return number;
  }
}
