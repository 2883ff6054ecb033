package dev.lockstep.server.storage.journal;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.base.Strings;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.disk.SmallFile;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The journal's files: the segments, and the manifest that says which of them count. */
final class Segments {
  private static final Pattern NAME = Pattern.compile("([0-9]{10})\\.segment");

  private final Path directory;
  private final Disk disk;
  private final SmallFile manifestFile;

  private volatile Manifest manifest;

  Segments(Path directory, Disk disk) throws IOException {
    this.directory = directory;
    this.disk = disk;
    manifestFile = manifestFile(directory);
    if (manifestFile.exists()) {
      manifest = Manifest.parse(manifestFile.read());
    } else {
      manifest = new Manifest(new SecureRandom().nextLong(), 1, 1, 1, 0);
      if (sizesFrom(0).values().stream().anyMatch(size -> size > 0)) {
        throw new DamageException(manifestFile.path() + " is missing.");
      }
      create(1);
      store(manifest);
    }
  }

  static SmallFile manifestFile(Path directory) {
    return new SmallFile(directory.resolve("manifest"), Manifest.FORMAT);
  }

  Manifest manifest() {
    return manifest;
  }

  Path path(int segment) {
    return directory.resolve(Strings.padStart(Integer.toString(segment), 10, '0') + ".segment");
  }

  /** The file is durable before the manifest names it, and is written only after. */
  synchronized void startNext(long firstSequence) throws IOException {
    create(manifest.head() + 1);
    store(manifest.withNextHead(firstSequence));
  }

  /**
   * Also records how far sync batches are synced. What was carried forward has no other copy from
   * now on, so its sync batch must never be mistaken for a torn one.
   */
  synchronized void startReplayAt(int segment, long durableEnd) throws IOException {
    long synced =
        Location.segmentOf(durableEnd) == manifest.head() ? Location.offsetOf(durableEnd) : 0;
    store(manifest.withReplayStart(segment).withHeadBytes(Math.max(manifest.headBytes(), synced)));
  }

  /** From now on a shorter head is damage, and cannot be mistaken for a torn one. */
  synchronized void recordHeadBytes(long syncedBytes) throws IOException {
    store(manifest.withHeadBytes(syncedBytes));
  }

  private void create(int segment) throws IOException {
    FileChannel.open(path(segment), CREATE, WRITE).close();
    disk.syncDirectory(directory);
  }

  private void store(Manifest updated) throws IOException {
    manifestFile.write(disk, updated.toBytes());
    manifest = updated;
  }

  void delete(int segment) throws IOException {
    if (segment >= manifest.replayStart()) {
      throw new IllegalStateException("Recovery still needs segment " + segment);
    }
    disk.delete(path(segment));
    disk.syncDirectory(directory);
  }

  NavigableMap<Integer, Long> sizesFrom(int first) throws IOException {
    var sizes = new TreeMap<Integer, Long>();
    try (Stream<Path> files = Files.list(directory)) {
      for (Path file : files.toList()) {
        Matcher name = NAME.matcher(String.valueOf(file.getFileName()));
        if (name.matches() && Integer.parseInt(name.group(1)) >= first) {
          sizes.put(Integer.parseInt(name.group(1)), Files.size(file));
        }
      }
    }
    return sizes;
  }
}
