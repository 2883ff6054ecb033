package dev.lockstep.statemachine.store;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import org.rocksdb.NativeLibraryLoader;
import org.rocksdb.RocksDB;

/**
 * Loads RocksDB's library and deletes the unpacked file at once. RocksDB itself does so only at a
 * clean exit, so each crash would leave a copy in the temporary directory.
 */
final class NativeLibrary {
  private static final String PREFIX = "lockstep-rocksdb-";

  /** No process is still loading from a directory this old. */
  private static final Duration ABANDONED_AFTER = Duration.ofMinutes(5);

  private static boolean loaded;

  private NativeLibrary() {}

  static synchronized void load() {
    if (!loaded) {
      try {
        unpackAndLoad();
      } catch (IOException e) {
        throw new StorageException("Cannot unpack RocksDB into the temporary directory", e);
      }
      loaded = true;
    }
  }

  private static void unpackAndLoad() throws IOException {
    Path own = Files.createTempDirectory(PREFIX);
    try {
      deleteAbandonedBeside(own);
      NativeLibraryLoader.getInstance().loadLibrary(own.toString());
      RocksDB.loadLibrary();
    } finally {
      MoreFiles.deleteRecursively(own, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }

  /** What processes of this user left that were killed while loading. */
  private static void deleteAbandonedBeside(Path own) throws IOException {
    long beforeMs = Files.getLastModifiedTime(own).toMillis() - ABANDONED_AFTER.toMillis();
    try (DirectoryStream<Path> others = Files.newDirectoryStream(own.getParent(), PREFIX + "*")) {
      for (Path other : others) {
        try {
          if (Files.getOwner(other, NOFOLLOW_LINKS).equals(Files.getOwner(own))
              && Files.getLastModifiedTime(other, NOFOLLOW_LINKS).toMillis() < beforeMs) {
            MoreFiles.deleteRecursively(other, RecursiveDeleteOption.ALLOW_INSECURE);
          }
        } catch (NoSuchFileException e) {
          // Another process has just deleted it.
        }
      }
    }
  }
}
