package dev.lockstep.client.backup;

import com.google.common.primitives.Ints;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.api.backup.Entry;
import dev.lockstep.client.errors.BadBackupException;
import dev.lockstep.client.errors.BadBackupException.Fault;
import dev.lockstep.wire.UserText;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Arrays;

/** Reads entries out of their {@link Framing}, and reports what is wrong with the file. */
final class FrameReader implements Closeable {
  private final Path file;
  private final long size;
  private final InputStream input;
  private long position;
  private long entryPosition;
  private int checksum;

  FrameReader(Path file) throws IOException {
    var attributes = Files.readAttributes(file, BasicFileAttributes.class);
    // A restore reads it twice, which a pipe would not allow.
    if (!attributes.isRegularFile()) {
      throw new FileSystemException(file.toString(), null, "it is not a regular file");
    }
    this.file = file;
    size = attributes.size();
    input =
        new BufferedInputStream(
            Channels.newInputStream(FileChannel.open(file)), Framing.BUFFER_BYTES);
  }

  long size() {
    return size;
  }

  long position() {
    return position;
  }

  /** Comes before the first entry. */
  void readPreamble() throws IOException {
    byte[] magic = Framing.magic();
    byte[] found = input.readNBytes(magic.length);
    position = found.length;
    if (found.length == 0) {
      throw bad(Fault.TRUNCATED, "is empty. Copy it again, or use another backup.");
    } else if (!Arrays.equals(found, Arrays.copyOf(magic, found.length))) {
      throw bad(
          Fault.FOREIGN,
          "is not a Lockstep backup: it does not begin like one. If it is packed, unpack it first.");
    }
    long version = Integer.toUnsignedLong(Ints.fromByteArray(takeChecked(Integer.BYTES)));
    if (version < Framing.VERSION) {
      throw bad(
          Fault.FOREIGN,
          "has format %s, which no release of Lockstep has written.".formatted(version));
    } else if (version > Framing.VERSION) {
      throw newer(
          "has format %s, and this Lockstep reads up to %s".formatted(version, Framing.VERSION));
    }
  }

  Entry next() throws IOException {
    entryPosition = position;
    int length = Ints.fromByteArray(takeChecked(Integer.BYTES));
    if (length < 0 || length > Framing.MAX_ENTRY_BYTES) {
      throw damaged("is longer than any can be");
    }
    Entry entry;
    try {
      entry = Entry.parseFrom(takeChecked(length));
    } catch (InvalidProtocolBufferException e) {
      throw damaged("is malformed");
    }
    if (entry.getKindCase() == Entry.KindCase.KIND_NOT_SET) {
      throw newer("has an entry at byte " + entryPosition + " that this Lockstep does not know");
    }
    return entry;
  }

  void expectEnd() throws IOException {
    if (input.read() >= 0) {
      throw damaged("ends the backup, but the file goes on");
    }
  }

  /** Says of the last entry read what is wrong with it. */
  BadBackupException damaged(String how) {
    return bad(
        Fault.DAMAGED,
        "is damaged: the entry at byte %s %s. Use another copy.".formatted(entryPosition, how));
  }

  private byte[] takeChecked(int length) throws IOException {
    byte[] part = take(length);
    checksum = Framing.checksum(checksum, part);
    if (Ints.fromByteArray(take(Integer.BYTES)) != checksum) {
      throw damaged("does not match its checksum");
    }
    return part;
  }

  private byte[] take(int length) throws IOException {
    var bytes = new byte[length];
    int read = input.readNBytes(bytes, 0, length);
    position += read;
    if (read < length) {
      throw bad(
          Fault.TRUNCATED,
          "is truncated: it ends after %s bytes, before the backup does. Copy it again, or use another backup."
              .formatted(position));
    }
    return bytes;
  }

  private BadBackupException newer(String sign) {
    return bad(Fault.NEWER_FORMAT, sign + ". Use a newer version of Lockstep.");
  }

  private BadBackupException bad(Fault fault, String predicate) {
    return new BadBackupException(fault, UserText.quote(file.toString()) + " " + predicate);
  }

  @Override
  public void close() throws IOException {
    input.close();
  }
}
