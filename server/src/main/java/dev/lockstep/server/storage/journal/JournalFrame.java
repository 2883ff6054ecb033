package dev.lockstep.server.storage.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Longs;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.server.storage.disk.DamageException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/**
 * One change to one group's log. A sync batch's directory lists its type, its group, the length and
 * checksum of its data, and its body. Only a command has data, which lies outside the directory.
 */
sealed interface JournalFrame {
  int HEADER_BYTES = 1 + Long.BYTES + 3 * Integer.BYTES;

  /** A frame that was read back. Its data is unchecked. */
  record Placed(JournalFrame frame, Location location) {}

  long group();

  byte type();

  byte[] body();

  default ByteString data() {
    return ByteString.EMPTY;
  }

  default int directoryBytes() {
    return HEADER_BYTES + body().length;
  }

  /** What the frame adds to a sync batch, which has two directories. */
  default int bytes() {
    return 2 * directoryBytes() + data().size();
  }

  /** Advances both buffers. {@code dataAddress} is that of the first byte of {@code data}. */
  default Location write(ByteBuffer directory, ByteBuffer data, long dataAddress) {
    int start = data.position();
    data().copyTo(data);
    int length = data.position() - start;
    int checksum = Location.checksumOf(data.slice(start, length));
    byte[] body = body();
    directory.put(type()).putLong(group()).putInt(length).putInt(checksum);
    directory.putInt(body.length).put(body);
    return new Location(dataAddress + start, length, checksum);
  }

  /** The reverse of {@link #write}. A command's data stays a view of {@code data}. */
  static Placed read(ByteBuffer directory, ByteBuffer data, long dataAddress) {
    try {
      byte type = directory.get();
      long group = directory.getLong();
      var location =
          new Location(dataAddress + data.position(), directory.getInt(), directory.getInt());
      ByteBuffer body = next(directory, directory.getInt());
      ByteBuffer command = next(data, location.length());
      JournalFrame frame =
          switch (type) {
            case Put.TYPE -> Put.read(group, body, command);
            case Truncate.TYPE -> new Truncate(group, body.getLong());
            case State.TYPE -> State.read(group, body);
            case Drop.TYPE -> new Drop(group);
            case Unreadable.TYPE -> new Unreadable(group, body.getLong(), body.getLong());
            default ->
                throw new DamageException("a journal frame has the unknown type " + type + ".");
          };
      return new Placed(frame, location);
    } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
      throw new DamageException("a journal frame is shorter than its fields.");
    }
  }

  private static ByteBuffer next(ByteBuffer in, int length) {
    ByteBuffer part = in.slice(in.position(), length);
    in.position(in.position() + length);
    return part;
  }

  /**
   * Places an entry. Written again, it moves the entry and leaves later ones alone. A configuration
   * is part of the body, since a group cannot start without it.
   */
  record Put(long group, long index, Entry entry) implements JournalFrame {
    static final byte TYPE = 1;
    static final int FIELD_BYTES = 2 * Long.BYTES + 1;

    static Put read(long group, ByteBuffer body, ByteBuffer command) {
      long index = body.getLong();
      var entry = Entry.newBuilder().setTerm(body.getLong()).setConfiguration(body.get() != 0);
      entry.setData(
          entry.getConfiguration()
              ? ByteString.copyFrom(body)
              : UnsafeByteOperations.unsafeWrap(command));
      return new Put(group, index, entry.build());
    }

    @Override
    public ByteString data() {
      return entry.getConfiguration() ? ByteString.EMPTY : entry.getData();
    }

    @Override
    public byte type() {
      return TYPE;
    }

    @Override
    public byte[] body() {
      ByteString configuration = entry.getConfiguration() ? entry.getData() : ByteString.EMPTY;
      ByteBuffer out = ByteBuffer.allocate(FIELD_BYTES + configuration.size());
      out.putLong(index).putLong(entry.getTerm()).put((byte) (entry.getConfiguration() ? 1 : 0));
      configuration.copyTo(out);
      return out.array();
    }
  }

  /**
   * Moves an entry whose data is lost. A put of the bad bytes under their old checksum would not
   * do: its sync batch, acknowledged but not yet sealed, would be mistaken for a torn one.
   */
  record Unreadable(long group, long index, long term) implements JournalFrame {
    static final byte TYPE = 5;

    @Override
    public byte type() {
      return TYPE;
    }

    @Override
    public byte[] body() {
      return ByteBuffer.allocate(2 * Long.BYTES).putLong(index).putLong(term).array();
    }
  }

  /** Cancels the entries from an index on. */
  record Truncate(long group, long fromIndex) implements JournalFrame {
    static final byte TYPE = 2;

    @Override
    public byte type() {
      return TYPE;
    }

    @Override
    public byte[] body() {
      return Longs.toByteArray(fromIndex);
    }
  }

  /**
   * Holds a batch that a snapshot transfer has fetched, for a row to refer to. It is written, and
   * read back, as a truncation that cancels nothing, so that every release can pass over it.
   */
  record FetchedBatch(long group, ByteString data) implements JournalFrame {
    @Override
    public byte type() {
      return Truncate.TYPE;
    }

    @Override
    public byte[] body() {
      return Longs.toByteArray(Long.MAX_VALUE);
    }
  }

  /** The group's vote, and the last entry that it has purged. */
  record State(long group, Vote vote, LogPosition base) implements JournalFrame {
    static final byte TYPE = 3;

    static State read(long group, ByteBuffer body) {
      var base = new LogPosition(body.getLong(), body.getLong());
      long term = body.getLong();
      return new State(group, new Vote(term, ByteString.copyFrom(body).toStringUtf8()), base);
    }

    @Override
    public byte type() {
      return TYPE;
    }

    @Override
    public byte[] body() {
      byte[] candidate = vote.candidate().getBytes(UTF_8);
      ByteBuffer out = ByteBuffer.allocate(3 * Long.BYTES + candidate.length);
      out.putLong(base.term()).putLong(base.index());
      return out.putLong(vote.term()).put(candidate).array();
    }
  }

  /** Forgets the group. */
  record Drop(long group) implements JournalFrame {
    static final byte TYPE = 4;

    @Override
    public byte type() {
      return TYPE;
    }

    @Override
    public byte[] body() {
      return new byte[0];
    }
  }
}
