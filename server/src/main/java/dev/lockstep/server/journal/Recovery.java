package dev.lockstep.server.journal;

import dev.lockstep.server.disk.DamageException;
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
 * <p>The pages of the last round can land in any order, or not at all; it was never acknowledged
 * and is dropped. A bad round that anything later vouches for was synced, and is damage.
 */
final class Recovery {
  /**
   * How the head segment ends.
   *
   * @param syncedBytes how much is known to have been synced: all but the last round, at least
   * @param bytes how much is good
   */
  record Tail(long syncedBytes, long bytes, long nextSequence) {}

  /** What the frames say of one group. An entry that was carried forward arrives out of order. */
  static final class Group {
    final NavigableMap<Long, HeldEntry> entries = new TreeMap<>();
    Vote vote = Vote.NONE;
    LogPosition base = LogPosition.ORIGIN;
  }

  private static final long ANY_SEQUENCE = -1;

  private final Segments segments;
  private final Manifest manifest;
  private final Map<Long, Group> groups = new HashMap<>();
  private final ByteBuffer buffer;
  private long nextSequence = ANY_SEQUENCE;
  private int lastRoundBytes;

  /** The buffer holds the largest round. */
  Recovery(Segments segments, ByteBuffer buffer) {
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
    return new Tail(Math.max(manifest.headBytes(), bytes - lastRoundBytes), bytes, nextSequence);
  }

  Map<Long, Group> groups() {
    return groups;
  }

  private long replay(int segment) throws IOException {
    Path path = segments.path(segment);
    if (!Files.exists(path)) {
      throw new DamageException(path + " is missing.");
    }
    try (FileChannel file = FileChannel.open(path)) {
      long offset = 0;
      for (int bytes; (bytes = replayRound(file, segment, offset)) > 0; ) {
        offset += bytes;
        lastRoundBytes = bytes;
      }
      boolean vouchedFor =
          segment < manifest.head()
              ? offset == 0 || offset < file.size()
              : offset < manifest.headBytes() || hasHeaderAfter(file, segment, offset);
      if (vouchedFor) {
        throw new DamageException(
            "the round at byte %s of %s was synced, but is cut short or no longer matches its checksum."
                .formatted(offset, path));
      }
      return offset;
    }
  }

  /** The size of the round at the offset; 0 if there is no whole one. */
  private int replayRound(FileChannel file, int segment, long offset) throws IOException {
    Optional<Round> header = headerAt(file, segment, offset);
    if (header.isEmpty() || !header.get().matches(read(file, offset, header.get().bytes()))) {
      return 0;
    }
    Round round = header.get();
    if (nextSequence != ANY_SEQUENCE && round.sequence() != nextSequence) {
      throw new DamageException(
          "rounds are missing before byte %s of %s.".formatted(offset, segments.path(segment)));
    }
    nextSequence = round.sequence() + 1;
    buffer.position(Round.HEADER_BYTES).limit(Round.HEADER_BYTES + round.frameBytes());
    while (buffer.hasRemaining()) {
      replay(Frame.read(buffer), Location.address(segment, offset));
    }
    return round.bytes();
  }

  private void replay(Frame frame, long roundAddress) {
    Group group = groups.computeIfAbsent(frame.group(), id -> new Group());
    if (frame instanceof Frame.Put put) {
      group.entries.put(
          put.index(), HeldEntry.recovered(put.entry(), Location.of(put, buffer, roundAddress)));
    } else if (frame instanceof Frame.Truncate truncate) {
      group.entries.tailMap(truncate.fromIndex(), true).clear();
    } else if (frame instanceof Frame.State state) {
      group.vote = state.vote();
      group.base = state.base();
      group.entries.headMap(state.base().index(), true).clear();
    } else {
      groups.remove(frame.group());
    }
  }

  private boolean hasHeaderAfter(FileChannel file, int segment, long offset) throws IOException {
    long size = file.size();
    for (long block = offset + Round.BLOCK_BYTES; block < size; block += Round.BLOCK_BYTES) {
      if (headerAt(file, segment, block).isPresent()) {
        return true;
      }
    }
    return false;
  }

  private Optional<Round> headerAt(FileChannel file, int segment, long offset) throws IOException {
    return Round.read(
        read(file, offset, Round.HEADER_BYTES), manifest.salt(), Location.address(segment, offset));
  }

  private ByteBuffer read(FileChannel file, long offset, int length) throws IOException {
    buffer.clear().limit(length);
    int read = 0;
    while (buffer.hasRemaining() && read >= 0) {
      read = file.read(buffer, offset + buffer.position());
    }
    return buffer.flip();
  }
}
