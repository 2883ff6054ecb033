package dev.lockstep.statemachine.store;

import com.google.common.primitives.Longs;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;

/**
 * Copies what can still be read of a damaged store into an empty one, and notes where rows may be
 * missing. RocksDB cannot write over a bad block: every compaction that meets it fails.
 */
public final class Salvage {
  /** More than the longest key, so that a key can be treated as a number of this size. */
  private static final int KEY_BYTES = 272;

  private static final BigInteger END = BigInteger.ONE.shiftLeft(Byte.SIZE * KEY_BYTES - 1);
  private static final int WRITE_BYTES = 1 << 20;

  /** Rows may be missing between the two, both excluded. */
  private record Hole(BigInteger after, BigInteger before) {}

  private final StateStore target;
  private final List<Hole> holes = new ArrayList<>();
  private final Map<Long, Long> keyspaceOfGroup = new HashMap<>();
  private final Map<Long, Keyspace> copies = new HashMap<>();
  private final Set<Long> inTransfer = new HashSet<>();
  private final Map<Keyspace, RowBatch> unwritten = new HashMap<>();
  private int unwrittenBytes;

  private Salvage(StateStore target) {
    this.target = target;
  }

  /** Changes nothing in the damaged directory. */
  public static Salvage copy(Path damaged, StateStore target) {
    var salvage = new Salvage(target);
    try (var options = new Options().setParanoidChecks(false).setMaxOpenFiles(512);
        RocksDB rocks = RocksDB.openReadOnly(options, damaged.toString())) {
      salvage.copyAll(rocks);
    } catch (RocksDBException e) {
      // If it does not even open, every group is lost, as its missing keyspace shows.
      if (!Database.isCorruption(e)) {
        throw new StorageException("Cannot read the state in " + damaged, e);
      }
    }
    return salvage;
  }

  /** Whether the group may have had a row from one key up to another that the copy lacks. */
  public boolean mayLack(long group, byte[] from, byte[] to) {
    Long keyspace = keyspaceOfGroup.get(group);
    if (keyspace == null || inTransfer.contains(group)) {
      return true;
    }
    BigInteger low = numberOf(Keys.inKeyspace(keyspace, from));
    BigInteger high = numberOf(Keys.inKeyspace(keyspace, to));
    return holes.stream()
        .anyMatch(hole -> hole.after().compareTo(high) < 0 && hole.before().compareTo(low) > 0);
  }

  private void copyAll(RocksDB rocks) throws RocksDBException {
    for (BigInteger from = BigInteger.ZERO; from.compareTo(END) < 0; ) {
      byte[] last = keyOf(from);
      try (RocksIterator rows = rocks.newIterator()) {
        for (rows.seek(last); rows.isValid(); rows.next()) {
          last = rows.key();
          keep(last, rows.value());
        }
        from = isIntact(rows) ? END : skipDamage(rocks, numberOf(last));
      }
    }
    write();
  }

  /** The directory comes first, so the keyspaces in service are known before their rows. */
  private void keep(byte[] fullKey, byte[] value) {
    long keyspace = Longs.fromByteArray(fullKey);
    byte[] key = Arrays.copyOfRange(fullKey, Long.BYTES, fullKey.length);
    Keyspace copy = copies.get(keyspace);
    if (copy != null) {
      unwritten.computeIfAbsent(copy, first -> new RowBatch()).put(key, value);
      unwrittenBytes += key.length + value.length;
      if (unwrittenBytes >= WRITE_BYTES) {
        write();
      }
    } else if (keyspace == StateStore.DIRECTORY && Keys.kind(key) == StateStore.GROUP) {
      keyspaceOfGroup.put(Keys.number(key), Longs.fromByteArray(value));
      copies.put(Longs.fromByteArray(value), target.keyspace(Keys.number(key)));
    } else if (keyspace == StateStore.DIRECTORY && Keys.kind(key) == StateStore.STAGING) {
      inTransfer.add(Keys.number(key));
    }
  }

  private void write() {
    unwritten.forEach(Keyspace::write);
    unwritten.clear();
    unwrittenBytes = 0;
  }

  /** Finds the first readable key after the damage, by exponential and then binary search. */
  private BigInteger skipDamage(RocksDB rocks, BigInteger last) throws RocksDBException {
    BigInteger bad = last;
    BigInteger good = last.add(BigInteger.ONE);
    for (int shift = 1; good.compareTo(END) < 0 && !canSeek(rocks, good); shift++) {
      bad = good;
      good = last.add(BigInteger.ONE.shiftLeft(shift)).min(END);
    }
    while (good.subtract(bad).compareTo(BigInteger.ONE) > 0) {
      BigInteger middle = bad.add(good).shiftRight(1);
      if (canSeek(rocks, middle)) {
        good = middle;
      } else {
        bad = middle;
      }
    }
    holes.add(new Hole(last, good));
    return good;
  }

  private static boolean canSeek(RocksDB rocks, BigInteger key) throws RocksDBException {
    try (RocksIterator rows = rocks.newIterator()) {
      rows.seek(keyOf(key));
      return isIntact(rows);
    }
  }

  private static boolean isIntact(RocksIterator rows) throws RocksDBException {
    try {
      rows.status();
      return true;
    } catch (RocksDBException e) {
      if (Database.isCorruption(e)) {
        return false;
      }
      throw e;
    }
  }

  private static BigInteger numberOf(byte[] key) {
    return new BigInteger(1, Arrays.copyOf(key, KEY_BYTES));
  }

  /** Without trailing zeros, so that it sorts before every key with the same number. */
  private static byte[] keyOf(BigInteger number) {
    byte[] digits = number.toByteArray();
    var key = new byte[KEY_BYTES];
    System.arraycopy(digits, 0, key, KEY_BYTES - digits.length, digits.length);
    int length = KEY_BYTES;
    while (length > 0 && key[length - 1] == 0) {
      length--;
    }
    return Arrays.copyOf(key, length);
  }
}
