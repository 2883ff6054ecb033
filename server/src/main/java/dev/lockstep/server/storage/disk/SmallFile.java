package dev.lockstep.server.storage.disk;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.hash.Hashing;
import dev.lockstep.server.runtime.config.StartupException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** A file that is replaced whole and atomically: a format version, the content, a checksum. */
public record SmallFile(Path path, int format) {
  private static final int OVERHEAD_BYTES = 2 * Integer.BYTES;

  public boolean exists() {
    return Files.exists(path);
  }

  public byte[] read() throws IOException {
    byte[] bytes = Files.readAllBytes(path);
    int end = bytes.length - Integer.BYTES;
    if (bytes.length < OVERHEAD_BYTES
        || ByteBuffer.wrap(bytes).getInt(end) != checksum(bytes, end)) {
      throw new DamageException(path + " does not match its checksum.");
    }
    int found = ByteBuffer.wrap(bytes).getInt();
    if (found != format) {
      throw new StartupException(
          "%s has format %s, but this Lockstep reads only format %s. Run the version that wrote it, or a later one."
              .formatted(path, found, format));
    }
    return Arrays.copyOfRange(bytes, Integer.BYTES, end);
  }

  public void write(Disk disk, byte[] content) throws IOException {
    var bytes = ByteBuffer.allocate(content.length + OVERHEAD_BYTES).putInt(format).put(content);
    bytes.putInt(checksum(bytes.array(), bytes.position())).flip();
    Path temporary = path.resolveSibling(path.getFileName() + ".new");
    try (FileChannel channel = FileChannel.open(temporary, CREATE, WRITE, TRUNCATE_EXISTING)) {
      disk.write(temporary, channel, bytes, 0);
      disk.sync(temporary, channel);
    }
    disk.rename(temporary, path);
    disk.syncDirectory(path.resolveSibling("."));
  }

  private static int checksum(byte[] bytes, int length) {
    return Hashing.crc32c().hashBytes(bytes, 0, length).asInt();
  }
}
