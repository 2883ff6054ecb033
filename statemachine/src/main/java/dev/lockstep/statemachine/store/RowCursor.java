package dev.lockstep.statemachine.store;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import com.google.protobuf.UnsafeByteOperations;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.Slice;
import org.rocksdb.Snapshot;

/** The rows of one keyspace at one point in time, in key order. For one thread at a time. */
public final class RowCursor implements AutoCloseable {
  private final Database database;
  private final long keyspace;
  private final Slice upperBound;
  private final ReadOptions options;
  private final RocksIterator iterator;

  RowCursor(Database database, long keyspace) {
    this(database, keyspace, Keys.startOf(keyspace + 1), /* snapshot= */ null);
  }

  RowCursor(Database database, long keyspace, byte[] end, @Nullable Snapshot snapshot) {
    RocksDB rocks = database.acquire();
    this.database = database;
    this.keyspace = keyspace;
    upperBound = new Slice(end);
    options = new ReadOptions().setIterateUpperBound(upperBound).setSnapshot(snapshot);
    iterator = rocks.newIterator(options);
  }

  /** Moves to the first row at or after the key. */
  public void seek(byte[] key) {
    iterator.seek(Keys.inKeyspace(keyspace, key));
  }

  public void next() {
    iterator.next();
  }

  /** False past the last row. An unreadable row is an error, never an early end. */
  public boolean hasRow() {
    if (iterator.isValid()) {
      return true;
    }
    try {
      iterator.status();
      return false;
    } catch (RocksDBException e) {
      throw database.unreadable(e);
    }
  }

  public boolean hasRowOf(char kind) {
    return hasRow() && Keys.kind(key()) == kind;
  }

  public byte[] key() {
    byte[] key = iterator.key();
    return Arrays.copyOfRange(key, Long.BYTES, key.length);
  }

  public byte[] value() {
    return iterator.value();
  }

  public <T> T value(Parser<T> parser) {
    return parse(value(), parser);
  }

  public static <T> T parse(byte[] value, Parser<T> parser) {
    return parse(UnsafeByteOperations.unsafeWrap(value), parser);
  }

  public static <T> T parse(ByteString value, Parser<T> parser) {
    CodedInputStream input = value.newCodedInput();
    input.enableAliasing(true);
    try {
      return parser.parseFrom(input);
    } catch (InvalidProtocolBufferException e) {
      throw new DamagedStateException("A stored row is malformed", e);
    }
  }

  public <T> void forEach(char kind, Parser<T> parser, Consumer<T> action) {
    for (seek(Keys.of(kind)); hasRowOf(kind); next()) {
      action.accept(value(parser));
    }
  }

  @Override
  public void close() {
    iterator.close();
    options.close();
    upperBound.close();
    database.release();
  }
}
