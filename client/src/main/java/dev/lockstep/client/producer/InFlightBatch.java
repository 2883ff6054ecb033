package dev.lockstep.client.producer;

import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A batch under one sequence, and what its attempts under that sequence have shown. */
final class InFlightBatch {
  final ProducerBatch batch;
  final ProducerSequence sequence;

  /** The attempts that were sent and not plainly refused. Any of them may have been stored. */
  int unrefusedAttempts;

  /** The attempt whose answer is waited for. Earlier ones may still be answered too. */
  @Nullable SendAttempt awaited;

  /** Set once the partition has acknowledged the batch. */
  @Nullable Long baseOffset;

  /** A refusal that sending the same sequence again would not change. */
  @Nullable LockstepException finalRefusal;

  /** Why the producer gave up on the batch. */
  @Nullable LockstepException failure;

  /** Whether the caller has been notified. */
  boolean reported;

  InFlightBatch(ProducerBatch batch, ProducerSequence sequence) {
    this.batch = batch;
    this.sequence = sequence;
  }

  boolean isStored() {
    return baseOffset != null;
  }

  boolean isInDoubt() {
    return unrefusedAttempts > 0;
  }

  /** Whether the producer is still trying for an acknowledgement. */
  boolean isPending() {
    return baseOffset == null && failure == null;
  }

  void giveUp(LockstepException cause) {
    if (isPending()) {
      failure = cause;
      rememberDoubt();
    }
  }

  /** Whether the partition would take the batch but for those of its records that have no key. */
  boolean isRefusedInPart() {
    return finalRefusal != null && finalRefusal.reason() == Reason.KEY_REQUIRED && batch.isMixed();
  }

  /** Readies the batch for another sequence. */
  void release() {
    rememberDoubt();
    if (isRefusedInPart()) {
      batch.dropKeyless(Objects.requireNonNull(finalRefusal));
    }
  }

  private void rememberDoubt() {
    if (isInDoubt()) {
      batch.markInDoubt();
    }
  }
}
