package dev.lockstep.lab.host;

import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** An ext4 file system in a file, whose power can be cut. SIGKILL alone spares the page cache. */
final class Volume implements AutoCloseable {
  private static final String SPARSE_SIZE = "2G";
  private static final Duration UNMOUNT_TIMEOUT = Duration.ofSeconds(20);

  private final String image;
  private final String mountPoint;
  private boolean closed;

  private Volume(Path directory) {
    image = directory + ".img";
    mountPoint = directory.toString();
  }

  /** Mounted on a new directory of the workspace. */
  static Volume create(Workspace workspace) {
    Volume volume = workspace.own(new Volume(workspace.newDirectory("disk")));
    volume.format();
    return volume;
  }

  static void probe(Workspace workspace) {
    try (Volume volume = create(workspace)) {
      volume.cutPower();
    }
  }

  Path mountPoint() {
    return Path.of(mountPoint);
  }

  private synchronized void format() {
    checkOpen();
    Programs.runToTheEnd("truncate", "--size=" + SPARSE_SIZE, image);
    Programs.runToTheEnd("mkfs.ext4", "-q", "-b", "4096", "-m", "0", image);
    mount();
  }

  /** Stops the file system without writing anything more. */
  synchronized void cutPower() {
    checkOpen();
    // The call stops whichever file system holds the path, so it must be this one.
    String device =
        Programs.runToTheEnd("findmnt", "-n", "--output=SOURCE", "--mountpoint", mountPoint);
    if (!Programs.runToTheEnd("losetup", "-n", "--output=BACK-FILE", device).equals(image)) {
      throw new LabException(mountPoint + " is not the lab's own file system.");
    }
    Programs.runToTheEnd("xfs_io", "-x", "-c", "shutdown", mountPoint);
  }

  /** Brings back what had reached the disk. Nothing may have a file open. */
  synchronized void restorePower() {
    checkOpen();
    unmount();
    mount();
  }

  private void mount() {
    Programs.runToTheEnd("mount", "-o", "loop", image, mountPoint);
  }

  /** Until the device is released, a new mount would get the old, stopped file system. */
  private void unmount() {
    if (Programs.succeeds("findmnt", "--mountpoint", mountPoint)) {
      Waiting.until(
          mountPoint + " to be unmounted",
          UNMOUNT_TIMEOUT,
          () -> Programs.succeeds("umount", mountPoint));
      Waiting.until(
          "the lab's loop device to be released",
          () -> Programs.runToTheEnd("losetup", "--associated", image).isEmpty());
    }
  }

  private void checkOpen() {
    if (closed) {
      throw LabException.stopping();
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    unmount();
  }

  /** Takes up all but so many bytes. */
  synchronized void fill(long leftBytes) {
    checkOpen();
    long bytes = mountPoint().toFile().getUsableSpace() - leftBytes;
    if (bytes > 0 && !Files.exists(filler())) {
      Programs.runToTheEnd("fallocate", "--length=" + bytes, filler().toString());
    }
  }

  synchronized void unfill() {
    filler().toFile().delete();
  }

  private Path filler() {
    return mountPoint().resolve("filler");
  }
}
