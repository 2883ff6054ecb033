package dev.lockstep.server.storage.journal;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * A round as it was read back: all its frames, and what is wrong with it.
 *
 * @param damagedGroups those with data in the round that does not match its checksum
 * @param intact whether every byte is as it was written
 */
record SyncBatchContents(
    SyncBatch header, List<Frame.Placed> frames, Set<Long> damagedGroups, boolean intact) {

  /** Empty if the round is cut short or has lost both directories. Commands' data stays a view. */
  static Optional<SyncBatchContents> of(SyncBatch header, ByteBuffer round) {
    return round.limit() == header.bytes()
        ? header.directoryIn(round).map(directory -> read(header, directory, round))
        : Optional.empty();
  }

  private static SyncBatchContents read(SyncBatch header, ByteBuffer directory, ByteBuffer round) {
    ByteBuffer data = round.slice(header.dataStart(), header.dataBytes());
    var frames = new ArrayList<Frame.Placed>();
    var damaged = new TreeSet<Long>();
    while (directory.hasRemaining()) {
      int start = data.position();
      Frame.Placed placed = Frame.read(directory, data, header.address() + header.dataStart());
      Location location = placed.location();
      if (Location.checksumOf(data.slice(start, location.length())) != location.checksum()) {
        damaged.add(placed.frame().group());
      }
      frames.add(placed);
    }
    return new SyncBatchContents(
        header, frames, damaged, damaged.isEmpty() && header.isIntactAroundData(round));
  }
}
