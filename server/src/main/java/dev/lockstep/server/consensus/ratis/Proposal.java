package dev.lockstep.server.consensus.ratis;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.wire.ApiException;
import java.util.concurrent.CompletableFuture;

/** An operation on its way into the log, and its caller's future. */
record Proposal(
    Operation operation, ByteString payload, long deadline, CompletableFuture<Decision> result) {
  int bytes() {
    return operation.getSerializedSize() + payload.size() + Long.BYTES;
  }

  boolean mayShareEntry() {
    return !ReplicaState.needsOwnEntry(operation);
  }

  boolean isOverdue(long now) {
    return now - deadline > 0;
  }

  void fail(ApiException error) {
    result.completeExceptionally(error);
  }
}
