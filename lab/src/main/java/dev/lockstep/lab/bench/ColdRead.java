package dev.lockstep.lab.bench;

import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.LabException;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

/**
 * A read of records that are not in the page cache.
 *
 * @param diskShare the bytes that the nodes read from disk, over those of the records
 */
record ColdRead(Duration took, double diskShare) {
  /** A cold read that takes less than this share from the disk was not cold. */
  private static final double MIN_COLD_SHARE = 0.8;

  /** What a system may keep in its own memory. */
  private static final long OWN_CACHE_BYTES = 400 << 20;

  /** The read takes in all that the sender has sent, and returns how long that took. */
  static ColdRead of(List<NodeProcess> nodes, Sender sender, Supplier<Duration> read) {
    nodes.forEach(node -> DataFiles.evict(node.data()));
    long before = nodes.stream().mapToLong(NodeProcess::bytesReadFromDisk).sum();
    Duration took = read.get();
    long fromDisk = nodes.stream().mapToLong(NodeProcess::bytesReadFromDisk).sum() - before;
    long bytes = sender.sent() * sender.values().bytes();
    if (fromDisk < MIN_COLD_SHARE * (bytes - OWN_CACHE_BYTES)) {
      throw new LabException(
          "Only %s of %s bytes came from the disk: the page cache was not emptied."
              .formatted(fromDisk, bytes));
    }
    return new ColdRead(took, (double) fromDisk / bytes);
  }
}
