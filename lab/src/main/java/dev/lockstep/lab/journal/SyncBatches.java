package dev.lockstep.lab.journal;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads the sync batches of a journal, by the format in docs/storage.md. */
public final class SyncBatches {
  private static final int BLOCK_BYTES = 4096;
  private static final int HEADER_BYTES = 36;
  private static final int MAGIC = 0x4c534a31;
  private static final int DIRECTORY_LENGTH_AT = 20;
  private static final byte PUT = 1;
  private static final byte TRUNCATE = 2;
  private static final byte STATE = 3;
  private static final byte DROP = 4;

  private SyncBatches() {}

  /** The bytes must begin with a sync batch. It stops at one that is incomplete. */
  public static List<LogChange> changesIn(ByteBuffer batches) {
    var changes = new ArrayList<LogChange>();
    for (int at = 0; at + BLOCK_BYTES <= batches.limit() && batches.getInt(at) == MAGIC; ) {
      int directoryBytes = batches.getInt(at + DIRECTORY_LENGTH_AT);
      int dataBytes = batches.getInt(at + DIRECTORY_LENGTH_AT + Integer.BYTES);
      int unpadded = 2 * (HEADER_BYTES + directoryBytes) + dataBytes;
      int end = at + (unpadded + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
      if (end > batches.limit() || batches.getInt(end - HEADER_BYTES) != MAGIC) {
        break;
      }
      ByteBuffer directory = batches.slice(at + HEADER_BYTES, directoryBytes);
      ByteBuffer commands = batches.slice(at + HEADER_BYTES + directoryBytes, dataBytes);
      while (directory.hasRemaining()) {
        nextChange(directory, commands).ifPresent(changes::add);
      }
      at = end;
    }
    return changes;
  }

  /** Empty for a frame that changes no entry, term or vote. */
  private static Optional<LogChange> nextChange(ByteBuffer directory, ByteBuffer commands) {
    byte type = directory.get();
    long group = directory.getLong();
    ByteBuffer command = take(commands, directory.getInt());
    take(directory, /* the checksum's */ Integer.BYTES);
    ByteBuffer body = take(directory, directory.getInt());
    return switch (type) {
      case PUT -> Optional.of(new LogChange.Put(group, entry(body, command)));
      case TRUNCATE -> Optional.of(new LogChange.Truncate(group, body.getLong()));
      case STATE -> Optional.of(state(group, body));
      case DROP -> Optional.of(new LogChange.Drop(group));
      default -> Optional.empty();
    };
  }

  private static LogEntry entry(ByteBuffer body, ByteBuffer command) {
    long index = body.getLong();
    var position = new Position(body.getLong(), index);
    boolean configuration = body.get() != 0;
    return new LogEntry(
        position, configuration, ByteString.copyFrom(configuration ? body : command));
  }

  private static LogChange state(long group, ByteBuffer body) {
    var base = new Position(body.getLong(), body.getLong());
    long term = body.getLong();
    return new LogChange.State(group, base, term, ByteString.copyFrom(body).toStringUtf8());
  }

  private static ByteBuffer take(ByteBuffer from, int bytes) {
    ByteBuffer taken = from.slice(from.position(), bytes);
    from.position(from.position() + bytes);
    return taken;
  }
}
