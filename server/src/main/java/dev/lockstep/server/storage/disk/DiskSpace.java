package dev.lockstep.server.storage.disk;

import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Monitors free space, and stops writes while there is still room for the work that frees space. If
 * the disk fills anyway, a ballast file is deleted so that the node keeps running.
 */
public final class DiskSpace implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DiskSpace.class);
  private static final int BLOCK_BYTES = 1 << 20;

  /** A disk with more than 10 GiB free needs no ballast. */
  private static final int RESERVES_LEFT_AT_BALLAST = 10;

  private final Path directory;
  private final Path ballast;
  private final Disk disk;
  private final Consumer<Boolean> onChange;
  private final PeriodicTask loop =
      new PeriodicTask("disk-space", Duration.ofMillis(100), this::check);
  private boolean full;
  private volatile long usedBytes;
  private volatile long freeBytes;

  /** The listener is called each time the disk becomes full or stops being full. */
  public DiskSpace(Path directory, Disk disk, Consumer<Boolean> onChange) throws IOException {
    this.directory = directory;
    this.disk = disk;
    this.onChange = onChange;
    ballast = directory.resolve("ballast");
    // Before the node opens its data, which takes some room.
    update(disk.usableBytes(directory));
    loop.start();
  }

  /** Of the whole file system, at the last check: a disk that hangs delays no report. */
  public long usedBytes() {
    return usedBytes;
  }

  /** What the node may still write, at the last check. */
  public long freeBytes() {
    return freeBytes;
  }

  private void check() throws IOException {
    long usable = disk.usableBytes(directory);
    update(usable);
    long reserve = new DiskReserve(directory, disk).bytes();
    if (usable > 2 * reserve
        && usable < RESERVES_LEFT_AT_BALLAST * reserve
        && ballast.toFile().length() < reserve / 4) {
      // A little at a time, so that the next check is not delayed.
      Files.write(ballast, randomBlock(), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }
  }

  private void update(long usable) throws IOException {
    freeBytes = usable;
    usedBytes = directory.toFile().getTotalSpace() - directory.toFile().getFreeSpace();
    long reserve = new DiskReserve(directory, disk).bytes();
    if (usable < reserve / 4) {
      disk.delete(ballast);
    }
    // More than the ballast frees, so that it does not go to new records.
    boolean now = usable < (full ? reserve + reserve / 4 : reserve);
    if (now != full) {
      full = now;
      onChange.accept(now);
      if (now) {
        LOG.error(
            "Only {} MiB are free in {}, so its partitions take no writes",
            usable >> 20,
            directory);
      } else {
        LOG.info("{} MiB are free in {}, and writes resume", usable >> 20, directory);
      }
    }
  }

  /** A file system that compresses would store zeros in no room at all. */
  private static byte[] randomBlock() {
    var block = new byte[BLOCK_BYTES];
    ThreadLocalRandom.current().nextBytes(block);
    return block;
  }

  @Override
  public void close() {
    loop.close();
  }
}
