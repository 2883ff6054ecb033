package dev.lockstep.statemachine.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Longs;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;

/** All replicated state of a node: a {@link Slot} for each Raft group that it has a replica of. */
public final class StateStore implements AutoCloseable {
  /** Slot 0 says what the other slots are. */
  private static final long DIRECTORY = 0;

  /** The incarnation whose journal the references point into. */
  private static final char OWNER = 'o';

  /** From group to slot. */
  private static final char GROUP = 'g';

  /** A slot in no group's service: half filled by a snapshot, or dropped and not yet compacted. */
  private static final char LOOSE = 'l';

  private final Database database;
  private final Map<Long, Slot> slots = new HashMap<>();
  private final NavigableSet<Long> dropped = new TreeSet<>();
  private long lastSlot = DIRECTORY;
  private long drops;

  private StateStore(Database database) {
    this.database = database;
  }

  /**
   * Opens or creates the store.
   *
   * @param onFailure told when a write fails, after which no replica can be trusted to go on
   */
  public static StateStore open(
      Path directory, String incarnation, long memoryBytes, Consumer<StorageException> onFailure) {
    var store = new StateStore(new Database(directory, memoryBytes, onFailure));
    try {
      store.claim(directory, incarnation);
      store.readDirectory();
      return store;
    } catch (RuntimeException e) {
      store.close();
      throw e;
    }
  }

  private void claim(Path directory, String incarnation) {
    try (var rows = new RowCursor(database, DIRECTORY)) {
      rows.seek(Keys.of(OWNER));
      if (!rows.hasRowOf(OWNER)) {
        database.write(batch -> batch.put(entry(Keys.of(OWNER)), incarnation.getBytes(UTF_8)));
      } else if (!new String(rows.value(), UTF_8).equals(incarnation)) {
        throw new StorageException(
            "The state in " + directory + " was written beside another journal than this one.");
      }
    }
  }

  private synchronized void readDirectory() {
    try (var rows = new RowCursor(database, DIRECTORY)) {
      for (rows.seek(Keys.of(GROUP)); rows.hasRowOf(GROUP); rows.next()) {
        long number = Longs.fromByteArray(rows.value());
        slots.put(Keys.number(rows.key()), new Slot(database, number));
        lastSlot = Math.max(lastSlot, number);
      }
      for (rows.seek(Keys.of(LOOSE)); rows.hasRowOf(LOOSE); rows.next()) {
        long number = Keys.number(rows.key());
        discard(new Slot(database, number));
        lastSlot = Math.max(lastSlot, number);
      }
    }
  }

  /** The group's slot; an empty one if it had none. */
  public synchronized Slot slot(long group) {
    Slot slot = slots.get(group);
    if (slot == null) {
      slot = stage();
      install(group, slot);
    }
    return slot;
  }

  public synchronized Map<Long, Slot> slots() {
    return Map.copyOf(slots);
  }

  /** An empty slot, to be installed or discarded. A restart discards it. */
  public synchronized Slot stage() {
    long number = ++lastSlot;
    database.write(batch -> batch.put(entry(Keys.of(LOOSE, number)), new byte[0]));
    return new Slot(database, number);
  }

  /** Makes a staged slot the group's own and drops the one before, atomically. */
  public synchronized void install(long group, Slot staged) {
    Slot replaced = slots.put(group, staged);
    database.write(
        batch -> {
          batch.put(entry(Keys.of(GROUP, group)), Longs.toByteArray(staged.number()));
          batch.delete(entry(Keys.of(LOOSE, staged.number())));
          if (replaced != null) {
            erase(replaced, batch);
          }
        });
  }

  public synchronized void discard(Slot staged) {
    database.write(batch -> erase(staged, batch));
  }

  public synchronized void drop(long group) {
    Slot slot = slots.remove(group);
    if (slot != null) {
      database.write(
          batch -> {
            batch.delete(entry(Keys.of(GROUP, group)));
            erase(slot, batch);
          });
    }
  }

  /** Rises whenever rows, and with them references into the journal, have gone. */
  public synchronized long dropCount() {
    return drops;
  }

  private void erase(Slot slot, WriteBatch batch) throws RocksDBException {
    slot.markDropped();
    batch.deleteRange(Keys.startOf(slot.number()), Keys.startOf(slot.number() + 1));
    batch.put(entry(Keys.of(LOOSE, slot.number())), new byte[0]);
    dropped.add(slot.number());
    drops++;
  }

  /** Gives back the disk space of dropped slots, which an idle RocksDB would keep. Slow. */
  public void compactDropped() {
    NavigableSet<Long> numbers;
    synchronized (this) {
      numbers = new TreeSet<>(dropped);
      dropped.clear();
    }
    while (!numbers.isEmpty()) {
      // A topic's slots are mostly neighbours, and one pass over them is far cheaper than many.
      long first = numbers.first();
      long end = first;
      while (numbers.remove(end)) {
        end++;
      }
      database.compact(Keys.startOf(first), Keys.startOf(end));
      forget(first, end);
    }
  }

  private void forget(long firstSlot, long endSlot) {
    database.write(
        batch -> {
          for (long number = firstSlot; number < endSlot; number++) {
            batch.delete(entry(Keys.of(LOOSE, number)));
          }
        });
  }

  /** Makes everything written so far durable, and every drop that anyone has noticed. */
  public void flush() {
    // A slot is marked before its drop is written, both under the lock that this call takes.
    var unused = dropCount();
    database.flush();
  }

  /** Loses what was not flushed, exactly as a crash would. */
  @Override
  public void close() {
    database.close();
  }

  private static byte[] entry(byte[] key) {
    return Keys.inSlot(DIRECTORY, key);
  }
}
