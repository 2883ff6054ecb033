package dev.lockstep.statemachine.transfer;

import com.google.protobuf.ByteString;
import dev.lockstep.statemachine.replica.EntryStore;
import java.util.concurrent.CompletableFuture;

/** Puts fetched batches beside the Raft entries, so that RocksDB need not write them repeatedly. */
public interface PayloadStore {
  /**
   * Completes, once the bytes are durable, with their address in the {@link EntryStore}. Hold a pin
   * from before the call until a row refers to them.
   */
  CompletableFuture<Long> store(ByteString payload);
}
