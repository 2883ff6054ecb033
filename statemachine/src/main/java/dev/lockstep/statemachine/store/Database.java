package dev.lockstep.statemachine.store;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Cache;
import org.rocksdb.CompactRangeOptions;
import org.rocksdb.CompressionType;
import org.rocksdb.Filter;
import org.rocksdb.FlushOptions;
import org.rocksdb.IndexType;
import org.rocksdb.InfoLogLevel;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.Range;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.SizeApproximationFlag;
import org.rocksdb.Slice;
import org.rocksdb.Status;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * RocksDB, configured and guarded.
 *
 * <p>It has no write-ahead log, because the Raft log replays what a crash loses. With one column
 * family, what survives a crash is always a prefix of the batches written.
 */
final class Database implements AutoCloseable {
  private static final int WRITE_BUFFERS = 3;

  private final Path directory;
  private final Cache cache;
  private final Filter filter;
  private final Options options;
  private final WriteOptions writeOptions;
  private final CompactRangeOptions compactOptions;
  private final RocksDB rocks;
  private final Consumer<StorageException> onFailure;

  private final WriteBuffers buffers;
  private final AppendMeter appends = new AppendMeter();
  private final AtomicLong releases = new AtomicLong();

  // Touching RocksDB after it is closed crashes the JVM, so closing waits for its users.
  private int users;
  private boolean closed;

  Database(Path directory, long memoryBytes, Consumer<StorageException> onFailure) {
    NativeLibrary.load();
    this.directory = directory;
    this.onFailure = onFailure;
    buffers = new WriteBuffers(this::write, memoryBytes / 32);
    long writeBufferBytes = memoryBytes / 4;
    cache = new LRUCache(memoryBytes - WRITE_BUFFERS * writeBufferBytes, /* numShardBits= */ 2);
    filter = new BloomFilter(/* bitsPerKey= */ 10);
    options =
        new Options()
            .setCreateIfMissing(true)
            .setWriteBufferSize(writeBufferBytes)
            .setMaxWriteBufferNumber(WRITE_BUFFERS)
            .setTableFormatConfig(
                new BlockBasedTableConfig()
                    .setBlockCache(cache)
                    .setBlockSize(16 << 10)
                    .setFilterPolicy(filter)
                    .setCacheIndexAndFilterBlocks(true)
                    // A whole index or filter can outgrow the cache, and each read would load it.
                    .setIndexType(IndexType.kTwoLevelIndexSearch)
                    .setPartitionFilters(true)
                    .setMetadataBlockSize(16 << 10))
            .setCompressionPerLevel(
                List.of(CompressionType.NO_COMPRESSION, CompressionType.LZ4_COMPRESSION))
            .setLevelCompactionDynamicLevelBytes(true)
            .setMaxOpenFiles(512)
            // Retention adds these all the time, and every read pays for those in memory.
            .setMemtableMaxRangeDeletions(2000)
            // Spread a flush over time, or its one large fsync would stall the journal's.
            .setBytesPerSync(1 << 20)
            // Many threads may write at once, and spinning ones starve those with work.
            .setEnableWriteThreadAdaptiveYield(false)
            .setAllowConcurrentMemtableWrite(false)
            .setAvoidFlushDuringShutdown(true)
            .setStatsDumpPeriodSec(0)
            .setInfoLogLevel(InfoLogLevel.WARN_LEVEL)
            .setMaxLogFileSize(4 << 20)
            .setKeepLogFileNum(3);
    writeOptions = new WriteOptions().setDisableWAL(true);
    compactOptions = new CompactRangeOptions().setExclusiveManualCompaction(false);
    // A running compaction sees the flag only if it was set, to anything, before it began.
    compactOptions.setCanceled(false);
    try {
      rocks = RocksDB.open(options, directory.toString());
    } catch (RocksDBException e) {
      closeOptions();
      throw translate("Cannot open the state in " + directory, e);
    }
  }

  /** Keeps the database open until {@link #release}. */
  synchronized RocksDB acquire() {
    if (closed) {
      throw new StateClosedException();
    }
    users++;
    return rocks;
  }

  synchronized void release() {
    if (--users == 0 && closed) {
      notifyAll();
    }
  }

  void write(Change<WriteBatch> fill) {
    change(
        "write",
        db -> {
          try (var batch = new WriteBatch()) {
            fill.applyTo(batch);
            db.write(writeOptions, batch);
          }
        });
  }

  WriteBuffers buffers() {
    return buffers;
  }

  void flush() {
    buffers.drainAll();
    change(
        "flush",
        db -> {
          try (var wait = new FlushOptions().setWaitForFlush(true).setAllowWriteStall(true)) {
            db.flush(wait);
          }
        });
  }

  void compact(byte[] from, byte[] to) {
    change("compact", db -> db.compactRange(db.getDefaultColumnFamily(), from, to, compactOptions));
  }

  /** Roughly, and dead rows included. */
  long bytesBetween(byte[] from, byte[] to) {
    RocksDB db = acquire();
    try (var start = new Slice(from);
        var limit = new Slice(to)) {
      return db.getApproximateSizes(
              List.of(new Range(start, limit)), SizeApproximationFlag.INCLUDE_FILES)[0];
    } finally {
      release();
    }
  }

  long unflushedBytes() {
    RocksDB db = acquire();
    try {
      return buffers.bytes() + db.getLongProperty("rocksdb.cur-size-all-mem-tables");
    } catch (RocksDBException e) {
      throw unreadable(e);
    } finally {
      release();
    }
  }

  /** See {@link Keyspace#readBack}. */
  void readBack(byte[] from, byte[] to, boolean direct, LongConsumer throttle) {
    RocksDB db = acquire();
    try {
      new StateFiles(db, directory).readBack(from, to, direct, throttle);
    } catch (RocksDBException e) {
      throw unreadable(e);
    } finally {
      release();
    }
  }

  void checkFilesExist() {
    Optional<CorruptTableException> loss = lostFile();
    if (loss.isPresent()) {
      onFailure.accept(loss.get());
      throw loss.get();
    }
  }

  private Optional<CorruptTableException> lostFile() {
    RocksDB db = acquire();
    try {
      return new StateFiles(db, directory)
          .missing()
          .map(file -> new CorruptTableException(file + " is missing."));
    } catch (RocksDBException e) {
      throw translate("Cannot list the files of the state", e);
    } finally {
      release();
    }
  }

  /** RocksDB reports a lost file as it does any failure of I/O. */
  private StorageException diagnose(String message, RocksDBException cause) {
    Optional<CorruptTableException> loss = lostFile();
    return loss.isPresent() ? loss.get() : translate(message, cause);
  }

  AppendMeter appends() {
    return appends;
  }

  void noteRelease() {
    releases.incrementAndGet();
  }

  long releaseCount() {
    return releases.get();
  }

  /** Reports a damaged file to the node, which would otherwise stop RocksDB at a later time. */
  StorageException unreadable(RocksDBException cause) {
    StorageException failure = diagnose("Cannot read the state", cause);
    if (failure instanceof CorruptTableException) {
      onFailure.accept(failure);
    }
    return failure;
  }

  private static StorageException translate(String message, RocksDBException cause) {
    return isCorruption(cause)
        ? new CorruptTableException(message, cause)
        : new StorageException(message, cause);
  }

  static boolean isCorruption(RocksDBException e) {
    return e.getStatus() != null && e.getStatus().getCode() == Status.Code.Corruption;
  }

  /** A failed change leaves every replica's memory ahead of its rows, so it fails the node. */
  private void change(String verb, Change<RocksDB> change) {
    RocksDB db = acquire();
    try {
      change.applyTo(db);
    } catch (RocksDBException e) {
      if (isClosed()) {
        throw new StateClosedException();
      }
      StorageException failure = diagnose("Cannot " + verb + " the state", e);
      onFailure.accept(failure);
      throw failure;
    } finally {
      release();
    }
  }

  private synchronized boolean isClosed() {
    return closed;
  }

  /** Flushes nothing: what must last was flushed on purpose. */
  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    compactOptions.setCanceled(true);
    try {
      while (users > 0) {
        wait();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return;
    }
    rocks.close();
    closeOptions();
  }

  private void closeOptions() {
    compactOptions.close();
    writeOptions.close();
    options.close();
    filter.close();
    cache.close();
  }

  interface Change<T> {
    void applyTo(T target) throws RocksDBException;
  }
}
