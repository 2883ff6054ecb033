package dev.lockstep.server.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.server.disk.DamageException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/** One change to one group's log: a type, the group, the length of the body, and the body. */
sealed interface Frame {
  int HEADER_BYTES = 1 + Long.BYTES + Integer.BYTES;

  long group();

  byte type();

  int bodyBytes();

  void writeBody(ByteBuffer out);

  default int bytes() {
    return HEADER_BYTES + bodyBytes();
  }

  default void write(ByteBuffer out) {
    writeBody(out.put(type()).putLong(group()).putInt(bodyBytes()));
  }

  /** An entry's data stays a view of {@code in}. */
  static Frame read(ByteBuffer in) {
    try {
      byte type = in.get();
      long group = in.getLong();
      int length = in.getInt();
      ByteBuffer body = in.slice(in.position(), length);
      in.position(in.position() + length);
      return switch (type) {
        case Put.TYPE -> Put.read(group, body);
        case Truncate.TYPE -> new Truncate(group, body.getLong());
        case State.TYPE -> State.read(group, body);
        case Drop.TYPE -> new Drop(group);
        default -> throw new DamageException("a journal frame has the unknown type " + type + ".");
      };
    } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
      throw new DamageException("a journal frame is shorter than its fields.");
    }
  }

  /** Places an entry. Written again, it moves the entry and leaves later ones alone. */
  record Put(long group, long index, Entry entry) implements Frame {
    static final byte TYPE = 1;
    static final int FIELD_BYTES = 2 * Long.BYTES + 1;

    static Put read(long group, ByteBuffer body) {
      long index = body.getLong();
      var entry = Entry.newBuilder().setTerm(body.getLong()).setConfiguration(body.get() != 0);
      return new Put(group, index, entry.setData(UnsafeByteOperations.unsafeWrap(body)).build());
    }

    @Override
    public byte type() {
      return TYPE;
    }

    @Override
    public int bodyBytes() {
      return FIELD_BYTES + entry.getData().size();
    }

    @Override
    public void writeBody(ByteBuffer out) {
      out.putLong(index).putLong(entry.getTerm()).put((byte) (entry.getConfiguration() ? 1 : 0));
      entry.getData().copyTo(out);
    }
  }

  /** Cancels the entries from an index on. */
  record Truncate(long group, long fromIndex) implements Frame {
    static final byte TYPE = 2;

    @Override
    public byte type() {
      return TYPE;
    }

    @Override
    public int bodyBytes() {
      return Long.BYTES;
    }

    @Override
    public void writeBody(ByteBuffer out) {
      out.putLong(fromIndex);
    }
  }

  /** The group's vote, and the last entry that it has purged. */
  record State(long group, Vote vote, LogPosition base) implements Frame {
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
    public int bodyBytes() {
      return 3 * Long.BYTES + vote.candidate().getBytes(UTF_8).length;
    }

    @Override
    public void writeBody(ByteBuffer out) {
      out.putLong(base.term()).putLong(base.index());
      out.putLong(vote.term()).put(vote.candidate().getBytes(UTF_8));
    }
  }

  /** Forgets the group. */
  record Drop(long group) implements Frame {
    static final byte TYPE = 4;

    @Override
    public byte type() {
      return TYPE;
    }

    @Override
    public int bodyBytes() {
      return 0;
    }

    @Override
    public void writeBody(ByteBuffer out) {}
  }
}
