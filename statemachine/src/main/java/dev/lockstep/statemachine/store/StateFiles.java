package dev.lockstep.statemachine.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.LiveFileMetaData;
import org.rocksdb.Options;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.Slice;
import org.rocksdb.SstFileReader;
import org.rocksdb.SstFileReaderIterator;

/**
 * RocksDB's files as they are on the disk. An open database hides what happens to them: it serves
 * from its cache, and from files that it opened before they were deleted.
 */
public record StateFiles(RocksDB rocks, Path directory) {
  private static final int THROTTLE_BYTES = 1 << 20;

  /** A file that the closed database needs and lacks. Changes nothing. */
  public static Optional<Path> missingFrom(Path directory) throws IOException {
    Path current = directory.resolve("CURRENT");
    if (Files.notExists(current)) {
      return Optional.of(current);
    }
    String manifest = Files.readString(current, ISO_8859_1).strip();
    if (manifest.matches("MANIFEST-[0-9]+") && Files.notExists(directory.resolve(manifest))) {
      return Optional.of(directory.resolve(manifest));
    }
    NativeLibrary.load();
    try (var options = new Options().setParanoidChecks(false).setMaxOpenFiles(512);
        RocksDB rocks = RocksDB.openReadOnly(options, directory.toString())) {
      return new StateFiles(rocks, directory).missing();
    } catch (RocksDBException e) {
      // Opening it for use reports the cause.
      return Optional.empty();
    }
  }

  Optional<Path> missing() throws RocksDBException {
    // Asked again, since a compaction may have replaced the file.
    for (Path file : needed()) {
      if (Files.notExists(file) && needed().contains(file)) {
        return Optional.of(file);
      }
    }
    return Optional.empty();
  }

  private List<Path> needed() throws RocksDBException {
    return rocks.getLiveFiles(/* flushMemtable= */ false).files.stream()
        .filter(name -> !name.startsWith("/OPTIONS"))
        .map(name -> Path.of(directory + name))
        .toList();
  }

  /** Reads every block that holds a key from one up to another against its checksum. */
  void readBack(byte[] from, byte[] to, boolean direct, LongConsumer throttle)
      throws RocksDBException {
    for (LiveFileMetaData table : rocks.getLiveFilesMetaData()) {
      if (Arrays.compareUnsigned(table.smallestKey(), to) < 0
          && Arrays.compareUnsigned(table.largestKey(), from) >= 0) {
        Path file = Path.of(directory + table.fileName());
        try {
          readBack(file, from, to, direct, throttle);
        } catch (RocksDBException e) {
          if (needed().contains(file)) {
            throw e;
          }
        }
      }
    }
  }

  private static void readBack(
      Path file, byte[] from, byte[] to, boolean direct, LongConsumer throttle)
      throws RocksDBException {
    try (var options =
            new Options()
                .setUseDirectReads(direct)
                .setTableFormatConfig(new BlockBasedTableConfig().setNoBlockCache(true));
        var table = new SstFileReader(options);
        var end = new Slice(to);
        var bounds = new ReadOptions().setIterateUpperBound(end)) {
      table.open(file.toString());
      try (SstFileReaderIterator rows = table.newIterator(bounds)) {
        long unreported = 0;
        for (rows.seek(from); rows.isValid(); rows.next()) {
          unreported += rows.key().length + rows.value().length;
          if (unreported >= THROTTLE_BYTES) {
            throttle.accept(unreported);
            unreported = 0;
          }
        }
        rows.status();
      }
    }
  }
}
