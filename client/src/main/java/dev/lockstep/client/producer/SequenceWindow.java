package dev.lockstep.client.producer;

import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.wire.Limits;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One partition's sequenced batches, from the oldest that is not acknowledged. This class keeps the
 * promise of once and in order.
 *
 * <p>A partition takes a sequence only after all those before it. So a batch that is given up
 * leaves a gap, and those behind it need new sequences in a new epoch. That is safe only for a
 * batch that can never be stored under its old one: either every attempt at it was refused, or
 * every attempt at a batch before it was. A refusal of a retry proves nothing, because an earlier
 * attempt may still be on its way. Until a batch in doubt is settled, it is therefore retried as it
 * is, along with any before it whose callers were already given the outcome "unknown".
 */
final class SequenceWindow {
  private final BatchQueue queue;
  private final SendBuffer buffer;
  private final Deque<InFlightBatch> batches = new ArrayDeque<>(Limits.DEDUPLICATION_WINDOW);
  private long producerId = ProducerIds.NONE;
  private long refusedId = ProducerIds.NONE;
  private int epoch;
  private long nextSequence;

  SequenceWindow(BatchQueue queue, SendBuffer buffer) {
    this.queue = queue;
    this.buffer = buffer;
  }

  /**
   * For a transaction, whose writer must give up at the {@link #firstFailure} and never recover.
   */
  void pin(long producerId, int epoch) {
    this.producerId = producerId;
    this.epoch = epoch;
  }

  /** Why a batch will leave a gap, if one will. */
  @Nullable LockstepException firstFailure() {
    for (InFlightBatch inFlight : batches) {
      if (!inFlight.isStored() && (inFlight.failure != null || inFlight.finalRefusal != null)) {
        return inFlight.failure != null ? inFlight.failure : inFlight.finalRefusal;
      }
    }
    return null;
  }

  /** Forgets batches that have all been reported. */
  void clear() {
    stopAwaiting();
    batches.clear();
  }

  int size() {
    return batches.size();
  }

  boolean hasId() {
    return producerId != ProducerIds.NONE;
  }

  /** Returns whether there is an id to send under. */
  boolean acquireId(ProducerIds ids) {
    if (!hasId()) {
      producerId = ids.newerThan(refusedId);
    }
    return hasId();
  }

  boolean hasRoom() {
    return batches.size() < Limits.DEDUPLICATION_WINDOW && !isBroken();
  }

  /** Gives the queue's first batch the next sequence. */
  InFlightBatch admit() {
    ProducerBatch batch = queue.remove();
    var sequence =
        ProducerSequence.newBuilder()
            .setProducerId(producerId)
            .setEpoch(epoch)
            .setSequence(nextSequence);
    var inFlight = new InFlightBatch(batch, sequence.build());
    batches.add(inFlight);
    nextSequence += batch.encode().getRecordCount();
    return inFlight;
  }

  boolean isFirst(InFlightBatch inFlight) {
    return inFlight.equals(batches.peek());
  }

  /** The first batch to send again, if any. */
  @Nullable InFlightBatch nextToResend() {
    for (InFlightBatch inFlight : batches) {
      if (inFlight.isStored()) {
        continue;
      }
      // A batch reported as not written must stay so, and nothing can pass it.
      if (inFlight.finalRefusal != null || (inFlight.failure != null && !inFlight.isInDoubt())) {
        return null;
      }
      if (inFlight.awaited == null) {
        return inFlight;
      }
    }
    return null;
  }

  boolean awaitsAnswers() {
    return batches.stream().anyMatch(inFlight -> inFlight.isPending() && inFlight.awaited != null);
  }

  /**
   * Whether a gap blocks new batches, and nothing that could close it is left to send or receive.
   */
  boolean isStuck() {
    return isBroken() && nextToResend() == null && !awaitsAnswers();
  }

  void stopAwaiting() {
    batches.forEach(inFlight -> inFlight.awaited = null);
  }

  /** Returns whether there were any such batches. */
  boolean giveUpOn(Predicate<ProducerBatch> shouldFail, Supplier<LockstepException> cause) {
    boolean any = false;
    for (InFlightBatch inFlight : batches) {
      if (inFlight.isPending() && shouldFail.test(inFlight.batch)) {
        inFlight.giveUp(cause.get());
        any = true;
      }
    }
    report();
    return any;
  }

  /** Reports what is settled, in order, and slides the window. */
  void report() {
    for (InFlightBatch inFlight : batches) {
      if (inFlight.isPending()) {
        break;
      }
      report(inFlight);
    }
    while (!batches.isEmpty() && batches.element().isStored()) {
      batches.remove();
    }
  }

  private void report(InFlightBatch inFlight) {
    if (inFlight.reported) {
      return;
    }
    inFlight.reported = true;
    if (inFlight.baseOffset != null) {
      buffer.acknowledge(inFlight.batch, inFlight.baseOffset);
    } else if (inFlight.failure != null) {
      buffer.fail(inFlight.batch, inFlight.failure);
    }
  }

  /** Decides how to go on after a failure, once no answer is awaited. */
  void recover() {
    stopAwaiting();
    boolean mustSettleFirst = false;
    boolean behindGap = false;
    LockstepException blocker = null;
    for (InFlightBatch inFlight : batches) {
      if (inFlight.isStored()) {
        continue;
      }
      behindGap |= !inFlight.isInDoubt();
      LockstepException refusal = inFlight.finalRefusal;
      boolean canGoAgain = behindGap && (endsId(refusal) || inFlight.isRefusedInPart());
      if (refusal != null && !canGoAgain) {
        inFlight.giveUp(refusal);
        blocker = refusal;
      } else if (!behindGap && blocker != null) {
        inFlight.giveUp(blocker);
      }
      mustSettleFirst |= !behindGap && inFlight.isPending();
    }
    report();
    if (isBroken() && !mustSettleFirst) {
      startOver();
    }
  }

  private boolean isBroken() {
    return firstFailure() != null;
  }

  private static boolean endsId(@Nullable LockstepException refusal) {
    return refusal != null
        && (refusal.reason() == Reason.PRODUCER_EXPIRED
            || refusal.reason() == Reason.PRODUCER_FENCED);
  }

  private void startOver() {
    if (batches.stream().anyMatch(inFlight -> endsId(inFlight.finalRefusal))) {
      refusedId = producerId;
      producerId = ProducerIds.NONE;
      epoch = 0;
    } else {
      epoch++;
    }
    nextSequence = 0;
    batches.stream().filter(inFlight -> !inFlight.isPending()).forEach(this::report);
    while (!batches.isEmpty()) {
      InFlightBatch inFlight = batches.removeLast();
      if (inFlight.isPending()) {
        inFlight.release();
        queue.putBack(inFlight.batch);
      }
    }
  }
}
