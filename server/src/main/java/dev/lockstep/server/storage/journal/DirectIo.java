package dev.lockstep.server.storage.journal;

import static java.nio.file.StandardOpenOption.READ;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;

/** Reading and writing past the page cache, which wants whole blocks and aligned buffers. */
final class DirectIo {
  private DirectIo() {}

  /** Whether the file system of this existing file allows it. */
  static boolean worksOn(Path file) {
    try (FileChannel channel = open(file, READ)) {
      return SyncBatch.BLOCK_BYTES % Files.getFileStore(file).getBlockSize() == 0;
    } catch (IOException | UnsupportedOperationException e) {
      // If the cause is another, opening the file the ordinary way reports it.
      return false;
    }
  }

  static FileChannel open(Path file, OpenOption mode) throws IOException {
    return FileChannel.open(file, mode, option());
  }

  static ByteBuffer allocate(int bytes) {
    return ByteBuffer.allocateDirect(bytes + SyncBatch.BLOCK_BYTES)
        .alignedSlice(SyncBatch.BLOCK_BYTES);
  }

  /** By name, since the option is in a module that a trimmed runtime may lack. */
  private static OpenOption option() {
    try {
      return (OpenOption)
          Class.forName("com.sun.nio.file.ExtendedOpenOption").getField("DIRECT").get(null);
    } catch (ReflectiveOperationException e) {
      throw new UnsupportedOperationException(e);
    }
  }
}
