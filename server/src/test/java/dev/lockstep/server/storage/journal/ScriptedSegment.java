package dev.lockstep.server.storage.journal;

import dev.lockstep.server.storage.disk.UnsyncedDisk;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;

/** The first segment of a journal, with exactly the sync batches that a test asks for. */
final class ScriptedSegment {
  private final Segments segments;
  private final ByteArrayOutputStream batches = new ByteArrayOutputStream();
  private long sequence = 1;

  ScriptedSegment(Path directory) throws IOException {
    segments = new Segments(directory, new UnsyncedDisk());
  }

  Segments segments() {
    return segments;
  }

  /** Adds a sync batch in memory only. */
  List<Location> add(List<JournalFrame> frames) {
    ByteBuffer batch = ByteBuffer.allocate(SyncBatch.bytesFor(frames));
    List<Location> locations =
        SyncBatch.write(
            frames, batch, Location.address(1, size()), sequence++, segments.manifest().salt());
    batches.writeBytes(batch.array());
    return locations;
  }

  int size() {
    return batches.size();
  }

  /** A copy, for the test to damage. */
  byte[] bytes() {
    return batches.toByteArray();
  }

  /** In place: ext4 flushes a file that was truncated to nothing and written again. */
  void store(byte[] image) throws IOException {
    try (var file = new RandomAccessFile(segments.path(1).toFile(), "rw")) {
      file.write(image);
      file.setLength(image.length);
    }
  }

  void recordLengthInManifest() throws IOException {
    segments.recordHeadBytes(size());
  }

  void startNextSegment() throws IOException {
    segments.startNext(sequence);
  }
}
