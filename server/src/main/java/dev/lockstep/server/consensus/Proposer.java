package dev.lockstep.server.consensus;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.wire.ApiException;
import java.util.concurrent.CompletableFuture;

/** Turns operations into Raft entries, in order. Callers bound what is queued by their quota. */
public interface Proposer {
  /** A verdict, and the entry that it was reached in. */
  record Decision(Verdict verdict, long index) {
    /** This decision, unless it is a refusal, which is thrown. */
    public Decision accepted() {
      if (verdict.hasRefusal()) {
        throw new ApiException(verdict.getRefusal());
      }
      return this;
    }
  }

  /**
   * Completes once the operation is committed and applied here, or fails with an {@link
   * ApiException} that gives the outcome. The caller may be kept waiting for the replica's lock.
   */
  CompletableFuture<Decision> propose(Operation.Builder operation, ByteString payload);

  default CompletableFuture<Decision> propose(Operation.Builder operation) {
    return propose(operation, ByteString.EMPTY);
  }

  /**
   * The group's time, at which an operation proposed now would be applied. It measures ages, and
   * cannot be compared with a wall clock or with another group's.
   */
  long time();

  /** Whether any command should be committed, so that the next leader knows the group's time. */
  boolean needsStamp();
}
