package dev.lockstep.server.replica.snapshot;

import static java.nio.file.StandardOpenOption.WRITE;

import dev.lockstep.server.runtime.concurrent.Pacer;
import dev.lockstep.server.storage.journal.Journal;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Frees a segment's blocks a few at a time while the node has light writes. A file system that
 * discards what is freed holds up the journal's fsync meanwhile, for tens of milliseconds a
 * segment.
 */
record GradualDeletion(Journal journal, Pacer pacer) {
  private static final long PIECE_BYTES = 2 << 20;

  /** Nothing may be reading the segment. */
  void delete(int segment) throws IOException {
    Path path = journal.pathOf(segment);
    if (!pacer.hasLightWrites() || !isOnlyName(path)) {
      journal.delete(segment);
      return;
    }
    try (FileChannel file = FileChannel.open(path, WRITE)) {
      // First, so that a crash leaves no shortened segment. The open file keeps its blocks.
      journal.delete(segment);
      Runnable pause = pacer.roundPauses();
      for (long size = file.size(); size > PIECE_BYTES && pacer.hasLightWrites(); ) {
        size -= PIECE_BYTES;
        file.truncate(size);
        pause.run();
      }
    }
  }

  /** Truncating would also empty a copy that was made with hard links. */
  private static boolean isOnlyName(Path file) throws IOException {
    return file.getFileSystem().supportedFileAttributeViews().contains("unix")
        && Files.getAttribute(file, "unix:nlink").equals(1);
  }
}
