package dev.lockstep.server.storage.journal;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * A sync batch as it was read back: all its frames, and what is wrong with it.
 *
 * @param damagedGroups those with data in the sync batch that does not match its checksum
 * @param intact whether every byte is as it was written
 */
record SyncBatchContents(
    SyncBatch header, List<JournalFrame.Placed> frames, Set<Long> damagedGroups, boolean intact) {

  /** Empty if it is cut short or has lost both directories. Commands' data stays a view. */
  static Optional<SyncBatchContents> of(SyncBatch header, ByteBuffer batch) {
    return batch.limit() == header.bytes()
        ? header.directoryIn(batch).map(directory -> read(header, directory, batch))
        : Optional.empty();
  }

  private static SyncBatchContents read(SyncBatch header, ByteBuffer directory, ByteBuffer batch) {
    ByteBuffer data = batch.slice(header.dataStart(), header.dataBytes());
    var frames = new ArrayList<JournalFrame.Placed>();
    var damaged = new TreeSet<Long>();
    while (directory.hasRemaining()) {
      int start = data.position();
      JournalFrame.Placed placed =
          JournalFrame.read(directory, data, header.address() + header.dataStart());
      Location location = placed.location();
      if (Location.checksumOf(data.slice(start, location.length())) != location.checksum()) {
        damaged.add(placed.frame().group());
      }
      frames.add(placed);
    }
    return new SyncBatchContents(
        header, frames, damaged, damaged.isEmpty() && header.isIntactAroundData(batch));
  }
}
