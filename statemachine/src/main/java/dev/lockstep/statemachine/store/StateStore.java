package dev.lockstep.statemachine.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Longs;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;

/** All replicated state of a node: a {@link Keyspace} for each of its replicas. */
public final class StateStore implements AutoCloseable {
  /** Keyspace 0 lists the others. */
  static final long DIRECTORY = 0;

  /** The incarnation whose journal the references point into. */
  private static final char OWNER = 'o';

  /** From group to keyspace. */
  static final char GROUP = 'g';

  /** From group to the keyspace in which a snapshot transfer stages rows for it. */
  static final char STAGING = 's';

  /** A keyspace that is dropped and not yet compacted. */
  private static final char DROPPED = 'l';

  private final Database database;
  private final Map<Long, Keyspace> keyspaces = new HashMap<>();
  private final Map<Long, Keyspace> staged = new HashMap<>();
  private final NavigableSet<Long> dropped = new TreeSet<>();
  private long lastKeyspace = DIRECTORY;
  private long drops;

  private StateStore(Database database) {
    this.database = database;
  }

  /**
   * Opens or creates the store.
   *
   * @param onFailure called when a write fails or a file is corrupt; no replica can then go on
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
      readKeyspaces(rows, GROUP, keyspaces);
      readKeyspaces(rows, STAGING, staged);
      for (rows.seek(Keys.of(DROPPED)); rows.hasRowOf(DROPPED); rows.next()) {
        dropped.add(Keys.number(rows.key()));
        lastKeyspace = Math.max(lastKeyspace, dropped.last());
      }
    }
  }

  private void readKeyspaces(RowCursor rows, char kind, Map<Long, Keyspace> into) {
    for (rows.seek(Keys.of(kind)); rows.hasRowOf(kind); rows.next()) {
      long number = Longs.fromByteArray(rows.value());
      into.put(Keys.number(rows.key()), new Keyspace(database, number));
      lastKeyspace = Math.max(lastKeyspace, number);
    }
  }

  /** The group's keyspace; an empty one if it had none. */
  public synchronized Keyspace keyspace(long group) {
    return keyspaces.computeIfAbsent(group, none -> create(GROUP, group));
  }

  public synchronized Optional<Keyspace> find(long group) {
    return Optional.ofNullable(keyspaces.get(group));
  }

  public synchronized Map<Long, Keyspace> keyspaces() {
    return Map.copyOf(keyspaces);
  }

  public synchronized List<Keyspace> stagingKeyspaces() {
    return List.copyOf(staged.values());
  }

  /** The keyspace for a transfer to the group, with whatever an earlier one left there. */
  public synchronized Keyspace staging(long group) {
    if (!keyspaces.containsKey(group)) {
      throw new StateClosedException();
    }
    return staged.computeIfAbsent(group, none -> create(STAGING, group));
  }

  public synchronized boolean isStaged(long group) {
    return staged.containsKey(group);
  }

  public synchronized Set<Long> stagedGroups() {
    return Set.copyOf(staged.keySet());
  }

  private Keyspace create(char kind, long group) {
    long number = ++lastKeyspace;
    database.write(batch -> batch.put(entry(Keys.of(kind, group)), Longs.toByteArray(number)));
    return new Keyspace(database, number);
  }

  /** Makes the staging keyspace the group's own and drops the one before, atomically. */
  public synchronized void promoteStaging(long group) {
    Keyspace promoted = staging(group);
    database.write(
        batch -> {
          remove(GROUP, group, keyspaces, batch);
          batch.delete(entry(Keys.of(STAGING, group)));
          batch.put(entry(Keys.of(GROUP, group)), Longs.toByteArray(promoted.number()));
        });
    staged.remove(group);
    keyspaces.put(group, promoted);
  }

  public synchronized void discardStaging(long group) {
    database.write(batch -> remove(STAGING, group, staged, batch));
  }

  public synchronized void drop(long group) {
    database.write(
        batch -> {
          remove(STAGING, group, staged, batch);
          remove(GROUP, group, keyspaces, batch);
        });
  }

  private void remove(char kind, long group, Map<Long, Keyspace> from, WriteBatch batch)
      throws RocksDBException {
    Keyspace keyspace = from.remove(group);
    if (keyspace != null) {
      batch.delete(entry(Keys.of(kind, group)));
      erase(keyspace, batch);
    }
  }

  /** Rises whenever a keyspace has gone. */
  public synchronized long dropCount() {
    return drops;
  }

  /** Rises whenever batches are deleted, and with them references into the journal. */
  public long releaseCount() {
    return database.releaseCount();
  }

  public AppendMeter appends() {
    return database.appends();
  }

  /** Reclaims the disk space of deleted rows. Slow, and meant to be called at intervals. */
  public void collectGarbage() {
    allKeyspaces().forEach(Keyspace::collectGarbage);
  }

  private synchronized List<Keyspace> allKeyspaces() {
    return Stream.concat(keyspaces.values().stream(), staged.values().stream()).toList();
  }

  /** What is written, and takes no room on the disk yet. */
  public long unflushedBytes() {
    return database.unflushedBytes();
  }

  private void erase(Keyspace keyspace, WriteBatch batch) throws RocksDBException {
    keyspace.markDropped();
    batch.deleteRange(Keys.startOf(keyspace.number()), Keys.startOf(keyspace.number() + 1));
    batch.put(entry(Keys.of(DROPPED, keyspace.number())), new byte[0]);
    dropped.add(keyspace.number());
    drops++;
  }

  /** Reclaims the disk space of dropped keyspaces, which an idle RocksDB would keep. Slow. */
  public void compactDropped() {
    NavigableSet<Long> numbers;
    synchronized (this) {
      numbers = new TreeSet<>(dropped);
      dropped.clear();
    }
    while (!numbers.isEmpty()) {
      // A topic's keyspaces are mostly neighbours, and one pass over them is far cheaper than many.
      long first = numbers.first();
      long end = first;
      while (numbers.remove(end)) {
        end++;
      }
      database.compact(Keys.startOf(first), Keys.startOf(end));
      forget(first, end);
    }
  }

  private void forget(long first, long end) {
    database.write(
        batch -> {
          for (long number = first; number < end; number++) {
            batch.delete(entry(Keys.of(DROPPED, number)));
          }
        });
  }

  /** Makes everything written so far durable, and every drop that anyone has noticed. */
  public void flush() {
    // A keyspace is marked before its drop is written, both under the lock that this call takes.
    var unused = dropCount();
    database.flush();
  }

  /** Loses what was not flushed, exactly as a crash would. */
  @Override
  public void close() {
    database.close();
  }

  private static byte[] entry(byte[] key) {
    return Keys.inKeyspace(DIRECTORY, key);
  }
}
