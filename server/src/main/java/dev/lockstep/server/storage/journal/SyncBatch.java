package dev.lockstep.server.storage.journal;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The header of what one fsync makes durable, which is laid out in whole blocks as
 *
 * <pre>header | directory | data | zeros | directory | header</pre>
 *
 * <p>The directory lists the frames, and so holds all Raft state. Its copies are as far apart as
 * the sync batch allows. Commands' data is there once, since other replicas can supply it.
 *
 * <p>A sync batch is written only after the one before was synced. So either valid header proves
 * that everything before the sync batch's address is durable, whatever became of the rest of the
 * sync batch.
 */
record SyncBatch(
    long address, long sequence, int directoryBytes, int dataBytes, int directoryChecksum) {
  static final int BLOCK_BYTES = 4096;
  static final int HEADER_BYTES = 36;
  static final int MAX_BYTES = 8 << 20;

  /** The room for frames, as {@link JournalFrame#bytes} counts them. */
  static final int MAX_FRAME_BYTES = MAX_BYTES - 2 * HEADER_BYTES;

  private static final int MAGIC = 0x4c534a31; // "LSJ1"
  private static final int CHECKED_BYTES = HEADER_BYTES - Integer.BYTES;
  private static final ByteBuffer ZEROS = ByteBuffer.allocate(BLOCK_BYTES);

  static int paddedBytes(int frameBytes) {
    return (2 * HEADER_BYTES + frameBytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
  }

  static int bytesFor(List<JournalFrame> frames) {
    return paddedBytes(frames.stream().mapToInt(JournalFrame::bytes).sum());
  }

  /** Fills a buffer of {@link #bytesFor} the frames, and says where each one's data went. */
  static List<Location> write(
      List<JournalFrame> frames, ByteBuffer out, long address, long sequence, long salt) {
    int directoryBytes = frames.stream().mapToInt(JournalFrame::directoryBytes).sum();
    ByteBuffer directory = out.slice(HEADER_BYTES, directoryBytes);
    int dataStart = HEADER_BYTES + directoryBytes;
    ByteBuffer data = out.slice(dataStart, out.limit() - dataStart);
    var locations = new ArrayList<Location>(frames.size());
    for (JournalFrame frame : frames) {
      locations.add(frame.write(directory, data, address + dataStart));
    }
    int checksum = Location.checksumOf(directory.flip());
    new SyncBatch(address, sequence, directoryBytes, data.position(), checksum).finish(out, salt);
    return locations;
  }

  /** Adds the rest to a buffer in which the first directory and the data are in place. */
  void finish(ByteBuffer out, long salt) {
    ByteBuffer header = out.slice(0, HEADER_BYTES).putInt(MAGIC).putLong(address).putLong(sequence);
    header.putInt(directoryBytes).putInt(dataBytes).putInt(directoryChecksum);
    header.putInt(checksumOf(header, salt));
    out.put(paddingStart(), ZEROS, 0, paddingBytes());
    out.put(secondDirectoryStart(), out, HEADER_BYTES, directoryBytes);
    out.put(bytes() - HEADER_BYTES, out, 0, HEADER_BYTES);
  }

  /** Empty unless this journal wrote the buffer's first bytes as a header. */
  static Optional<SyncBatch> read(ByteBuffer in, long salt) {
    if (in.remaining() < HEADER_BYTES || in.getInt() != MAGIC) {
      return Optional.empty();
    }
    var header = new SyncBatch(in.getLong(), in.getLong(), in.getInt(), in.getInt(), in.getInt());
    boolean valid =
        in.getInt() == checksumOf(in, salt)
            && header.directoryBytes >= 0
            && header.dataBytes >= 0
            && 2L * header.directoryBytes + header.dataBytes <= MAX_FRAME_BYTES;
    return valid ? Optional.of(header) : Optional.empty();
  }

  int bytes() {
    return paddedBytes(2 * directoryBytes + dataBytes);
  }

  int dataStart() {
    return HEADER_BYTES + directoryBytes;
  }

  /** A copy of the directory that matches its checksum. */
  Optional<ByteBuffer> directoryIn(ByteBuffer batch) {
    return directoryAt(batch, HEADER_BYTES).or(() -> directoryAt(batch, secondDirectoryStart()));
  }

  /** Whether all but the data is as written, given that one header and one directory are. */
  boolean isIntactAroundData(ByteBuffer batch) {
    return areEqual(batch, bytes() - HEADER_BYTES, 0, HEADER_BYTES)
        && areEqual(batch, secondDirectoryStart(), HEADER_BYTES, directoryBytes)
        && batch.slice(paddingStart(), paddingBytes()).equals(ZEROS.slice(0, paddingBytes()));
  }

  private static boolean areEqual(ByteBuffer batch, int start, int otherStart, int length) {
    return batch.slice(start, length).equals(batch.slice(otherStart, length));
  }

  private Optional<ByteBuffer> directoryAt(ByteBuffer batch, int start) {
    return Optional.of(batch.slice(start, directoryBytes))
        .filter(directory -> Location.checksumOf(directory.duplicate()) == directoryChecksum);
  }

  private int paddingStart() {
    return dataStart() + dataBytes;
  }

  private int paddingBytes() {
    return secondDirectoryStart() - paddingStart();
  }

  private int secondDirectoryStart() {
    return bytes() - HEADER_BYTES - directoryBytes;
  }

  /** The salt keeps a record that holds a copy of some journal from being mistaken for a header. */
  private static int checksumOf(ByteBuffer header, long salt) {
    ByteBuffer covered = ByteBuffer.allocate(Long.BYTES + CHECKED_BYTES).putLong(salt);
    return Location.checksumOf(covered.put(header.slice(0, CHECKED_BYTES)).flip());
  }
}
