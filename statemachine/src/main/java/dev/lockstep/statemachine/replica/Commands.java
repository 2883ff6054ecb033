package dev.lockstep.statemachine.replica;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.internal.state.Command;
import dev.lockstep.statemachine.store.StorageException;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * The bytes of a replicated command: a version, the length of the {@link Command}, the command, and
 * then its operations' payloads as they came, so that encoding never copies a batch.
 */
public final class Commands {
  private static final byte WITHOUT_LEVEL = 1;

  /** A release that would ignore the level, and apply by its own rules, refuses this format. */
  private static final byte VERSION = 2;

  private static final int PREFIX_BYTES = 1 + Integer.BYTES;

  private Commands() {}

  public static ByteString encode(Command command, List<ByteString> payloads) {
    byte[] message = command.toByteArray();
    var head = ByteBuffer.allocate(PREFIX_BYTES + message.length);
    head.put(command.getLevel() == 0 ? WITHOUT_LEVEL : VERSION).putInt(message.length).put(message);
    return UnsafeByteOperations.unsafeWrap(head.array()).concat(ByteString.copyFrom(payloads));
  }

  static Decoded decode(ByteString entry) {
    ByteBuffer prefix = entry.substring(0, PREFIX_BYTES).asReadOnlyByteBuffer();
    byte version = prefix.get();
    if (version != WITHOUT_LEVEL && version != VERSION) {
      throw new StorageException(
          "A command has format %s, but this Lockstep knows only up to %s. Upgrade this node."
              .formatted(version, VERSION));
    }
    int payloadsStart = PREFIX_BYTES + prefix.getInt();
    try {
      return new Decoded(
          Command.parseFrom(entry.substring(PREFIX_BYTES, payloadsStart)), payloadsStart);
    } catch (InvalidProtocolBufferException e) {
      throw new StorageException("A command is malformed", e);
    }
  }

  record Decoded(Command command, int payloadsStart) {}
}
