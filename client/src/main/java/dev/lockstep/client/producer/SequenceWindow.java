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
 * is, along with any before it whose callers were already told "unknown".
 */
final class SequenceWindow {
  private final BatchQueue queue;
  private final Buffer buffer;
  private final Deque<Slot> slots = new ArrayDeque<>(Limits.DEDUPLICATION_WINDOW);
  private long producerId = ProducerIds.NONE;
  private long refusedId = ProducerIds.NONE;
  private int epoch;
  private long nextSequence;

  SequenceWindow(BatchQueue queue, Buffer buffer) {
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
    for (Slot slot : slots) {
      if (!slot.isStored() && (slot.failure != null || slot.finalRefusal != null)) {
        return slot.failure != null ? slot.failure : slot.finalRefusal;
      }
    }
    return null;
  }

  /** Forgets batches that have all been reported. */
  void clear() {
    stopAwaiting();
    slots.clear();
  }

  int size() {
    return slots.size();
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
    return slots.size() < Limits.DEDUPLICATION_WINDOW && !isBroken();
  }

  /** Gives the queue's first batch the next sequence. */
  Slot admit() {
    Batch batch = queue.remove();
    var sequence =
        ProducerSequence.newBuilder()
            .setProducerId(producerId)
            .setEpoch(epoch)
            .setSequence(nextSequence);
    var slot = new Slot(batch, sequence.build());
    slots.add(slot);
    nextSequence += batch.encode().getRecordCount();
    return slot;
  }

  boolean isFirst(Slot slot) {
    return slot.equals(slots.peek());
  }

  /** The first batch to send again, if any. */
  @Nullable Slot nextToResend() {
    for (Slot slot : slots) {
      if (slot.isStored()) {
        continue;
      }
      // A batch reported as not written must stay so, and nothing can pass it.
      if (slot.finalRefusal != null || (slot.failure != null && !slot.isInDoubt())) {
        return null;
      }
      if (slot.awaited == null) {
        return slot;
      }
    }
    return null;
  }

  boolean awaitsAnswers() {
    return slots.stream().anyMatch(slot -> slot.isPending() && slot.awaited != null);
  }

  /** Whether a gap blocks new batches, and nothing that could close it is left to send or hear. */
  boolean isStuck() {
    return isBroken() && nextToResend() == null && !awaitsAnswers();
  }

  void stopAwaiting() {
    slots.forEach(slot -> slot.awaited = null);
  }

  /** Returns whether there were any such batches. */
  boolean giveUpOn(Predicate<Batch> hopeless, Supplier<LockstepException> cause) {
    boolean any = false;
    for (Slot slot : slots) {
      if (slot.isPending() && hopeless.test(slot.batch)) {
        slot.giveUp(cause.get());
        any = true;
      }
    }
    report();
    return any;
  }

  /** Tells callers what is settled, in order, and slides the window. */
  void report() {
    for (Slot slot : slots) {
      if (slot.isPending()) {
        break;
      }
      report(slot);
    }
    while (!slots.isEmpty() && slots.element().isStored()) {
      slots.remove();
    }
  }

  private void report(Slot slot) {
    if (slot.reported) {
      return;
    }
    slot.reported = true;
    if (slot.baseOffset != null) {
      buffer.acknowledge(slot.batch, slot.baseOffset);
    } else if (slot.failure != null) {
      buffer.fail(slot.batch, slot.failure);
    }
  }

  /** Decides how to go on after a failure, once no answer is awaited. */
  void recover() {
    stopAwaiting();
    boolean mustSettleFirst = false;
    boolean behindGap = false;
    LockstepException blocker = null;
    for (Slot slot : slots) {
      if (slot.isStored()) {
        continue;
      }
      behindGap |= !slot.isInDoubt();
      LockstepException refusal = slot.finalRefusal;
      boolean canGoAgain = behindGap && (endsId(refusal) || slot.isRefusedInPart());
      if (refusal != null && !canGoAgain) {
        slot.giveUp(refusal);
        blocker = refusal;
      } else if (!behindGap && blocker != null) {
        slot.giveUp(blocker);
      }
      mustSettleFirst |= !behindGap && slot.isPending();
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
    if (slots.stream().anyMatch(slot -> endsId(slot.finalRefusal))) {
      refusedId = producerId;
      producerId = ProducerIds.NONE;
      epoch = 0;
    } else {
      epoch++;
    }
    nextSequence = 0;
    slots.stream().filter(slot -> !slot.isPending()).forEach(this::report);
    while (!slots.isEmpty()) {
      Slot slot = slots.removeLast();
      if (slot.isPending()) {
        slot.release();
        queue.putBack(slot.batch);
      }
    }
  }
}
