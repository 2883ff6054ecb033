package dev.lockstep.server.storage.journal;

import dev.lockstep.server.storage.disk.DamageException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Reads the journal at start-up, changing nothing.
 *
 * <p>The pages of the last sync batch can land in any order, or not at all. A bad last sync batch
 * is dropped, and reported as a {@link DroppedSyncBatch}. A bad sync batch that later data or the
 * manifest proves was synced is damage: its frames count if one header and one directory are left,
 * and otherwise the journal cannot be opened.
 */
final class JournalRecovery {
  /**
   * How the head segment ends.
   *
   * @param syncedBytes how much is known to have been synced: all but the last sync batch, at least
   * @param bytes how much is kept
   */
  record Tail(long syncedBytes, long bytes, long nextSequence) {}

  /** What the frames say of one group. An entry that was carried forward arrives out of order. */
  static final class Group {
    final NavigableMap<Long, CachedEntry> entries = new TreeMap<>();
    Vote vote = Vote.NONE;
    LogPosition base = LogPosition.ORIGIN;
  }

  private static final long ANY_SEQUENCE = -1;

  private final Segments segments;
  private final Manifest manifest;
  private final Map<Long, Group> groups = new HashMap<>();
  private final DamageReport damage = new DamageReport();
  private final ByteBuffer buffer;
  private long nextSequence = ANY_SEQUENCE;
  private Optional<DroppedSyncBatch> dropped = Optional.empty();

  /** The size of the last sync batch if it was kept only for being intact; otherwise 0. */
  private int unprovenBytes;

  /** The buffer holds the largest sync batch. */
  JournalRecovery(Segments segments, ByteBuffer buffer) {
    this.segments = segments;
    this.manifest = segments.manifest();
    this.buffer = buffer;
  }

  Tail replay() throws IOException {
    if (segments.sizesFrom(manifest.head() + 1).values().stream().anyMatch(size -> size > 0)) {
      throw new DamageException("the journal has segments beyond its manifest's last.");
    }
    for (int segment = manifest.replayStart(); segment < manifest.head(); segment++) {
      replay(segment);
    }
    if (nextSequence != ANY_SEQUENCE && nextSequence != manifest.headSequence()) {
      throw new DamageException(segments.path(manifest.head() - 1) + " is cut short.");
    }
    nextSequence = manifest.headSequence();
    long bytes = replay(manifest.head());
    return new Tail(Math.max(manifest.headBytes(), bytes - unprovenBytes), bytes, nextSequence);
  }

  Map<Long, Group> groups() {
    return groups;
  }

  DamageReport damage() {
    return damage;
  }

  /** Its commands' data is a view of the buffer. */
  Optional<DroppedSyncBatch> dropped() {
    return dropped;
  }

  private long replay(int segment) throws IOException {
    Path path = segments.path(segment);
    if (!Files.exists(path)) {
      throw new DamageException(path + " is missing.");
    }
    try (FileChannel file = FileChannel.open(path)) {
      var scanner = new SegmentScanner(file, segment, manifest.salt(), buffer);
      long offset = 0;
      while (true) {
        Optional<SyncBatchContents> batch = scanner.syncBatchAt(offset, /* padded= */ false);
        boolean intact = batch.isPresent() && batch.get().intact();
        if (!intact && !wasSynced(scanner, segment, offset)) {
          if (offset < scanner.size()) {
            dropped =
                Optional.of(new DroppedSyncBatch(scanner.syncBatchAt(offset, /* padded= */ true)));
          }
          return offset;
        }
        if (batch.isEmpty()) {
          throw new DamageException(
              "the sync batch at byte %s of %s was synced, but is cut short or has lost both copies of its header or directory."
                  .formatted(offset, path));
        }
        replay(batch.get(), path);
        offset += batch.get().header().bytes();
      }
    }
  }

  /** Whether anything shows that a sync batch at the offset had been made durable. */
  private boolean wasSynced(SegmentScanner scanner, int segment, long offset) throws IOException {
    return segment < manifest.head()
        ? offset == 0 || offset < scanner.size()
        : offset < manifest.headBytes() || scanner.hasSyncBatchAfter(offset);
  }

  private void replay(SyncBatchContents batch, Path path) {
    SyncBatch header = batch.header();
    if (nextSequence != ANY_SEQUENCE && header.sequence() != nextSequence) {
      throw new DamageException(
          "sync batches are missing before byte %s of %s."
              .formatted(Location.offsetOf(header.address()), path));
    }
    nextSequence = header.sequence() + 1;
    unprovenBytes = batch.intact() ? header.bytes() : 0;
    if (!batch.intact()) {
      damage.addSyncBatch(path, batch);
    }
    batch.frames().forEach(placed -> replay(placed.frame(), placed.location()));
  }

  private void replay(JournalFrame frame, Location location) {
    Group group = groups.computeIfAbsent(frame.group(), id -> new Group());
    if (frame instanceof JournalFrame.Put put) {
      group.entries.put(put.index(), CachedEntry.recovered(put.entry(), location));
    } else if (frame instanceof JournalFrame.Unreadable lost) {
      group.entries.put(lost.index(), CachedEntry.withoutData(lost.term(), location));
      damage.addGroup(lost.group());
    } else if (frame instanceof JournalFrame.Truncate truncate) {
      group.entries.tailMap(truncate.fromIndex(), true).clear();
    } else if (frame instanceof JournalFrame.State state) {
      group.vote = state.vote();
      group.base = state.base();
      group.entries.headMap(state.base().index(), true).clear();
    } else {
      groups.remove(frame.group());
    }
  }
}
