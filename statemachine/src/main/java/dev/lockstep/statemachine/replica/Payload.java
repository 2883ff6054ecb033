package dev.lockstep.statemachine.replica;

import com.google.protobuf.ByteString;

/** Bytes of a Raft entry, and where the {@link EntryStore} has them. */
public record Payload(ByteString bytes, long address) {
  public Payload slice(int from, int length) {
    return new Payload(bytes.substring(from, from + length), address + from);
  }
}
