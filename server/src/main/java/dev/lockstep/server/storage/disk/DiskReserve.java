package dev.lockstep.server.storage.disk;

import java.nio.file.Path;

/** The space on a node's disk that is reserved for work that frees space. */
public record DiskReserve(Path directory, Disk disk) {
  private static final long MAX_BYTES = 1L << 30;

  /** Asked each time, since a volume can be enlarged. */
  long bytes() {
    return Math.min(MAX_BYTES, directory.toFile().getTotalSpace() / 10);
  }

  /** Negative once the reserve is in use. */
  public long bytesAbove() {
    return disk.usableBytes(directory) - bytes();
  }

  /** Throws {@link NoRoomException} if the reserve is reached. */
  public void checkUntouched() {
    if (bytesAbove() < 0) {
      throw new NoRoomException(
          "The disk of %s is full up to its reserve of %s MiB. Free some room there."
              .formatted(directory, bytes() >> 20));
    }
  }

  /** For work that frees its space again when it ends, and may therefore take half the reserve. */
  public void checkRoomToBorrow(long neededBytes) {
    if (neededBytes > 0 && bytesAbove() + bytes() / 2 < neededBytes) {
      throw new NoRoomException(
          "The disk of %s is too full: it takes %s MiB beside half the reserve of %s MiB. Free some room there."
              .formatted(directory, (neededBytes >> 20) + 1, bytes() >> 20));
    }
  }
}
