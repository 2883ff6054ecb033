package dev.lockstep.client.backup;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.primitives.Ints;
import dev.lockstep.wire.Limits;
import java.util.zip.CRC32C;

/**
 * What the writer and the reader of a backup agree on. A file is the magic, the version and then
 * each entry's length and body. A checksum follows every part but the magic, so that no length is
 * trusted unchecked.
 */
final class Framing {
  static final int VERSION = 2;

  /** The largest batch fits with room to spare. */
  static final int MAX_ENTRY_BYTES = Limits.MAX_GRPC_MESSAGE_BYTES;

  static final int BUFFER_BYTES = 64 << 10;

  private Framing() {}

  static byte[] magic() {
    return "LOCKSTEP BACKUP\n".getBytes(US_ASCII);
  }

  /** It covers the checksum before, so that a part is valid only in its own file and place. */
  static int checksum(int previous, byte[] part) {
    var crc = new CRC32C();
    crc.update(Ints.toByteArray(previous));
    crc.update(part);
    return (int) crc.getValue();
  }
}
