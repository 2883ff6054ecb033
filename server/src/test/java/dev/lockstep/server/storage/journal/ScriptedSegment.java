package dev.lockstep.server.storage.journal;

import dev.lockstep.server.storage.disk.UnsyncedDisk;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The first segment of a journal, with exactly the rounds that a test asks for. */
final class ScriptedSegment {
  private final Segments segments;
  private final ByteArrayOutputStream rounds = new ByteArrayOutputStream();
  private long sequence = 1;

  ScriptedSegment(Path directory) throws IOException {
    segments = new Segments(directory, new UnsyncedDisk());
  }

  Segments segments() {
    return segments;
  }

  /** Adds a round in memory only. */
  List<Location> add(List<Frame> frames) {
    ByteBuffer round = ByteBuffer.allocate(SyncBatch.bytesFor(frames));
    List<Location> locations =
        SyncBatch.write(
            frames, round, Location.address(1, size()), sequence++, segments.manifest().salt());
    rounds.writeBytes(round.array());
    return locations;
  }

  int size() {
    return rounds.size();
  }

  /** A copy, for the test to damage. */
  byte[] bytes() {
    return rounds.toByteArray();
  }

  void store(byte[] image) throws IOException {
    Files.write(segments.path(1), image);
  }

  void vouchInManifest() throws IOException {
    segments.noteHeadBytes(size());
  }

  void vouchByNextSegment() throws IOException {
    segments.startNext(sequence);
  }
}
