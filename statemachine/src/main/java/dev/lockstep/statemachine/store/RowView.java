package dev.lockstep.statemachine.store;

import com.google.protobuf.Parser;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.Snapshot;

/** The rows of one keyspace at one point in time. Close its cursors before it. */
public final class RowView implements AutoCloseable {
  private final Database database;
  private final long keyspace;
  private final RocksDB rocks;
  private final Snapshot snapshot;
  private final ReadOptions options;

  RowView(Database database, long keyspace) {
    rocks = database.acquire();
    this.database = database;
    this.keyspace = keyspace;
    snapshot = rocks.getSnapshot();
    options = new ReadOptions().setSnapshot(snapshot);
  }

  public <T> Optional<T> find(byte[] key, Parser<T> parser) {
    return Optional.ofNullable(get(key)).map(value -> RowCursor.parse(value, parser));
  }

  /** A cursor on the first row from one key up to, but not including, another. */
  public RowCursor between(byte[] from, byte[] to) {
    var cursor = new RowCursor(database, keyspace, Keys.inKeyspace(keyspace, to), snapshot);
    cursor.seek(from);
    return cursor;
  }

  /** A cursor on the rows of one kind, from the number on. */
  public RowCursor from(char kind, long number) {
    return between(Keys.of(kind, number), Keys.after(kind));
  }

  /** Null if the key has no row. */
  public byte @Nullable [] get(byte[] key) {
    try {
      // One key at a time: RocksDB's multiGetAsList gives null for a row that it cannot read.
      return rocks.get(options, Keys.inKeyspace(keyspace, key));
    } catch (RocksDBException e) {
      throw database.unreadable(e);
    }
  }

  @Override
  public void close() {
    options.close();
    rocks.releaseSnapshot(snapshot);
    database.release();
  }
}
