package dev.lockstep.client.backup;

import com.google.common.primitives.Ints;
import dev.lockstep.api.backup.Entry;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;

/** Writes entries in their {@link Framing}, and can take the latest ones back. */
final class FrameWriter {
  /** A place between two entries. */
  record Mark(long position, int checksum) {}

  private final FileChannel channel;
  private final OutputStream output;
  private long position;
  private int checksum;

  /** The channel is empty, and stays the caller's to close. */
  FrameWriter(FileChannel channel) throws IOException {
    this.channel = channel;
    output = new BufferedOutputStream(Channels.newOutputStream(channel), Framing.BUFFER_BYTES);
    put(Framing.magic());
    putChecked(Ints.toByteArray(Framing.VERSION));
  }

  void write(Entry.Builder entry) throws IOException {
    byte[] body = entry.build().toByteArray();
    putChecked(Ints.toByteArray(body.length));
    putChecked(body);
  }

  Mark mark() {
    return new Mark(position, checksum);
  }

  void rewindTo(Mark mark) throws IOException {
    flush();
    channel.truncate(mark.position());
    position = mark.position();
    checksum = mark.checksum();
  }

  void flush() throws IOException {
    output.flush();
  }

  private void putChecked(byte[] part) throws IOException {
    checksum = Framing.checksum(checksum, part);
    put(part);
    put(Ints.toByteArray(checksum));
  }

  private void put(byte[] bytes) throws IOException {
    output.write(bytes);
    position += bytes.length;
  }
}
