package dev.lockstep.statemachine.store;

import com.google.protobuf.ByteString;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongConsumer;
import java.util.function.Supplier;

/** The rows of one replica, or of a transfer that is to take their place. */
public final class Keyspace {
  private final Database database;
  private final long number;

  /** Fair, so that background work which takes it step after step does not starve apply. */
  private final Lock writers = new ReentrantLock(/* fair= */ true);

  private final AtomicLong generation = new AtomicLong();
  private volatile boolean dropped;
  private Garbage garbage = Garbage.NONE;
  private long garbageSeenBytes;

  Keyspace(Database database, long number) {
    this.database = database;
    this.number = number;
  }

  public RowCursor cursor() {
    var cursor = new RowCursor(database, number);
    // Checked afterwards: a cursor made before the mark still sees every row.
    if (dropped) {
      cursor.close();
      throw new StateClosedException();
    }
    return cursor;
  }

  public RowView view() {
    var view = new RowView(database, number);
    if (dropped) {
      view.close();
      throw new StateClosedException();
    }
    return view;
  }

  /** Visible at once, durable after the next {@link StateStore#flush}. */
  public synchronized void write(RowBatch rows) {
    if (dropped) {
      throw new StateClosedException();
    }
    database.write(batch -> rows.addTo(batch, number));
    if (rows.garbage().bytes() > 0) {
      garbage = garbage.plus(rows.garbage());
      database.noteRelease();
    }
  }

  /**
   * Reads what the disk holds from one key up to another, past RocksDB's cache.
   *
   * @param direct whether to pass the page cache too
   * @param pace told now and then how much has been read
   * @throws CorruptTableException if a file is damaged or gone
   */
  public void readBack(byte[] from, byte[] to, boolean direct, LongConsumer pace) {
    database.readBack(Keys.inSlot(number, from), Keys.inSlot(number, to), direct, pace);
  }

  /** Throws {@link CorruptTableException} if the store would not open again for lack of a file. */
  public void checkFilesExist() {
    database.checkFilesExist();
  }

  /** Says that the rows are about to be replaced, in more than one write. */
  public void beginGeneration() {
    generation.incrementAndGet();
  }

  /** If it is the same after a view was made as before, no replacement has begun in between. */
  public long generation() {
    return generation.get();
  }

  /** For work that writes on the strength of what it has read. It may nest. */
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

  /**
   * Compacts the slot's garbage away, if it has stopped growing since the last call, or is huge.
   */
  void collectGarbage() {
    takeGarbage().ifPresent(dead -> database.compact(inSlot(dead.from()), inSlot(dead.to())));
  }

  private synchronized Optional<Garbage> takeGarbage() {
    Garbage dead = garbage;
    boolean due =
        dead.isRipe(/* growing= */ dead.bytes() != garbageSeenBytes)
            && dead.isWorthRewriting(database.bytesBetween(inSlot(dead.from()), inSlot(dead.to())));
    garbage = due ? Garbage.NONE : dead;
    garbageSeenBytes = garbage.bytes();
    return due ? Optional.of(dead) : Optional.empty();
  }

  private byte[] inSlot(ByteString key) {
    return Keys.inSlot(number, key.toByteArray());
  }

  synchronized void markDropped() {
    dropped = true;
  }

  long number() {
    return number;
  }
}
