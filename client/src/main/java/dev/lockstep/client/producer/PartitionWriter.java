package dev.lockstep.client.producer;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.base.Suppliers;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.NodeConnection;
import dev.lockstep.client.routing.TopicRoutes;
import java.time.Duration;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides when one partition's batches go, where to, and when to give up. Apart from {@link
 * #queue}, it is used only inside the {@link Sender}.
 */
final class PartitionWriter {
  /** With this many batches unanswered, the next waits until it is full. */
  private static final int MAX_UNANSWERED_BEFORE_PARTIAL = 2;

  private static final long MIN_BACKOFF_NANOS = MILLISECONDS.toNanos(10);
  private static final long MAX_BACKOFF_NANOS = MILLISECONDS.toNanos(100);

  /** A leader that answers for other partitions may still have lost this one. */
  private static final long STALL_NANOS = MILLISECONDS.toNanos(1000);

  /** Less than the default failure timeout, so a leader that then freezes is missed in time. */
  private static final long BUSY_POLL_NANOS = MILLISECONDS.toNanos(700);

  /** What a writer has to send, the least urgent first. */
  enum Work {
    NONE,
    /** A batch that is still lingering, and goes only with one that has. */
    EARLY,
    /** A batch that would grow if it waited. */
    PARTIAL,
    /** A full batch or a retry. */
    DUE
  }

  private final TopicRoutes routes;
  private final int partition;
  private final Sender sender;
  private final BatchQueue queue;
  private final SequenceWindow window;
  private final @Nullable Transaction transaction;
  private @Nullable NodeSender nodeSender;
  private @Nullable LockstepException lastFailure;

  /** Why the transaction has failed here. It has no other epoch in which to go on. */
  private @Nullable LockstepException transactionFailure;

  private boolean recovering;
  private long backoffNanos;
  private long failedAtNanos = System.nanoTime() - MAX_BACKOFF_NANOS;
  private long progressAtNanos;
  private long attemptedAtNanos;

  /** When a quota, and no failure, last held its batches up. Their timeouts count from then. */
  private long throttledAtNanos = System.nanoTime();

  PartitionWriter(
      TopicRoutes routes, int partition, Sender sender, @Nullable Transaction transaction) {
    this.routes = routes;
    this.transaction = transaction;
    this.partition = partition;
    this.sender = sender;
    var name = new TopicPartition(routes.name(), partition);
    this.queue = new BatchQueue(name, sender.options().compression(), sender.buffer());
    this.window = new SequenceWindow(queue, sender.buffer());
    if (transaction != null) {
      window.pin(transaction.getProducerId(), transaction.getEpoch());
    }
  }

  BatchQueue queue() {
    return queue;
  }

  boolean isIdle() {
    return window.size() == 0 && queue.peek() == null;
  }

  /** Follows the leader, recovers from failures, and queues itself if there is anything to send. */
  void advance(long now) {
    if (endIfTransactionFailed()) {
      return;
    }
    followLeader();
    recovering |= window.isStuck();
    if (recovering && !window.awaitsAnswers() && now - failedAtNanos >= backoffNanos) {
      // A retry that begins too late would only make the outcome unknown.
      expire(now, 0);
      if (endIfTransactionFailed()) {
        return;
      }
      recovering = false;
      window.recover();
    }
    if (nodeSender != null) {
      nodeSender.offer(this, workFor(nodeSender, now));
    }
  }

  /** A recovery would go on in the next epoch, which is that of the next transaction. */
  private boolean endIfTransactionFailed() {
    if (transaction != null && transactionFailure == null) {
      transactionFailure = window.firstFailure();
    }
    if (transactionFailure == null) {
      return false;
    }
    giveUpOnAll(transactionFailure);
    window.clear();
    return true;
  }

  private void followLeader() {
    NodeConnection leader = routes.leader(partition);
    if (leader != null && (nodeSender == null || !nodeSender.node().equals(leader))) {
      nodeSender = sender.senderFor(leader);
      // The old leader may be frozen, so its answers are not waited for.
      window.stopAwaiting();
      // Some pause remains, or two nodes that each name the other would be asked in a tight loop.
      backoffNanos = Math.min(backoffNanos, MIN_BACKOFF_NANOS);
      recovering = true;
    }
  }

  Work workFor(NodeSender target, long now) {
    if (!target.equals(nodeSender)
        || recovering
        || transactionFailure != null
        || routes.isDeleted()) {
      return Work.NONE;
    }
    if (window.nextToResend() != null) {
      return Work.DUE;
    }
    ProducerBatch next = queue.peek();
    if (next == null || !window.hasRoom() || !window.acquireId(sender.ids())) {
      return Work.NONE;
    }
    if (queue.hasSealedBatch()) {
      return Work.DUE;
    }
    if (window.size() >= MAX_UNANSWERED_BEFORE_PARTIAL) {
      return Work.NONE;
    }
    return sender.hasLingered(next, now) ? Work.PARTIAL : Work.EARLY;
  }

  /** Takes the work that {@link #workFor} announced. The caller must send it. */
  SendAttempt beginAttempt(long now) {
    if (window.size() == 0) {
      progressAtNanos = now;
    }
    attemptedAtNanos = now;
    InFlightBatch inFlight = window.nextToResend();
    if (inFlight == null) {
      inFlight = window.admit();
    }
    var attempt = new SendAttempt(this, inFlight, window.isFirst(inFlight));
    inFlight.awaited = attempt;
    inFlight.unrefusedAttempts++;
    return attempt;
  }

  ProduceRequest requestFor(InFlightBatch inFlight) {
    return ProduceRequest.newBuilder()
        .setTopic(routes.name())
        .setTopicId(routes.id())
        .setPartition(partition)
        .setAcks(sender.options().acks())
        .setProducer(inFlight.sequence)
        .setTransactionalId(transaction == null ? "" : transaction.getTransactionalId())
        .setEncoded(inFlight.batch.encode())
        .build();
  }

  void acknowledged(SendAttempt attempt, long baseOffset, long now) {
    attempt.inFlight().baseOffset = baseOffset;
    lastFailure = null;
    backoffNanos = 0;
    progressAtNanos = now;
    window.report();
  }

  void refused(SendAttempt attempt, ErrorDetail refusal, long now) {
    boolean notWritten = refusal.getOutcome() == OUTCOME_NOT_WRITTEN;
    if (notWritten) {
      attempt.inFlight().unrefusedAttempts--;
    }
    if (!attempt.isAwaited()) {
      return;
    }
    LockstepException cause = ErrorTranslator.of(refusal);
    boolean worthRetrying =
        switch (cause.reason()) {
          case OUT_OF_ORDER_SEQUENCE -> !attempt.leadsWindow();
          case INTERNAL -> !notWritten;
          default -> ErrorTranslator.isTransient(cause);
        };
    if (!worthRetrying) {
      attempt.inFlight().finalRefusal = cause;
    }
    routes.followHint(partition, refusal);
    failed(attempt, cause, now);
  }

  /** The attempt will get no other answer. */
  void failed(SendAttempt attempt, LockstepException cause, long now) {
    if (!attempt.isAwaited()) {
      return;
    }
    attempt.inFlight().awaited = null;
    // Batches behind a failed one fail because of it, and their errors add nothing.
    if (lastFailure == null || window.isFirst(attempt.inFlight())) {
      lastFailure = cause;
    }
    if (!recovering) {
      recovering = true;
      failedAtNanos = now;
      backoffNanos = Math.max(MIN_BACKOFF_NANOS, Math.min(2 * backoffNanos, MAX_BACKOFF_NANOS));
    }
    sender.requestRefresh(routes);
  }

  /** Does what depends on the passing of time. */
  void tick(long now) {
    // An answer that is on its way may still show that the batch was not written.
    if (routes.isDeleted() && (!window.awaitsAnswers() || now - attemptedAtNanos > STALL_NANOS)) {
      giveUpOnAll(routes.deletion());
    }
    LockstepException noId = window.hasId() ? null : sender.ids().blockingError();
    if (noId != null && ErrorTranslator.isAccessDenied(noId)) {
      giveUpOnAll(noId);
    }
    boolean awaitsRetry = lastFailure != null && window.awaitsAnswers();
    expire(now, awaitsRetry ? STALL_NANOS : 0);
    long timeoutNanos = NANOSECONDS.convert(sender.options().deliveryTimeout());
    queue.sealIfOlder(Math.max(timeoutNanos / 10, sender.lingerNanos()), now);
    if (needsRoutes(now)) {
      sender.requestRefresh(routes);
    }
  }

  /** A leader that still answers is only busy, and polling it often would add to its load. */
  boolean needsRoutes(long now) {
    if (!isStalled(now)) {
      return false;
    }
    return lastFailure != null
        || nodeSender == null
        || nodeSender.failure() != null
        || !routes.isServed(partition)
        || !nodeSender.node().gaveRoutesWithin(BUSY_POLL_NANOS, now);
  }

  /** Fails the batches that have been past their timeout for so long. */
  @SuppressWarnings(
      "UnnecessaryMethodReference") // Android's Guava does not extend Java's Supplier.
  private void expire(long now, long graceNanos) {
    Duration timeout = sender.options().deliveryTimeout();
    long timeoutNanos = NANOSECONDS.convert(timeout);
    var cause = Suppliers.memoize(() -> ErrorTranslator.timedOut(timeout, blockingError()));
    if (lastFailure == null
        && nodeSender != null
        && nodeSender.hasThrottledWithin(STALL_NANOS, now)) {
      throttledAtNanos = now;
    }
    if (now - throttledAtNanos - graceNanos >= timeoutNanos) {
      giveUpOn(batch -> batch.ageNanos(now) - graceNanos >= timeoutNanos, cause::get);
    }
  }

  boolean isStalled(long now) {
    return lastFailure != null
        || nodeSender == null
        || nodeSender.isStalled(now)
        || (window.size() > 0 && now - progressAtNanos > STALL_NANOS)
        || (!window.hasId() && sender.ids().blockingError() != null);
  }

  /** Why batches are not getting through. */
  LockstepException blockingError() {
    LockstepException cause = nodeSender == null ? null : nodeSender.failure();
    if (cause == null) {
      cause = window.hasId() ? lastFailure : sender.ids().blockingError();
    }
    return routes.explain(partition, cause);
  }

  void giveUpOnAll(LockstepException cause) {
    giveUpOn(batch -> true, () -> cause);
  }

  private void giveUpOn(Predicate<ProducerBatch> shouldFail, Supplier<LockstepException> cause) {
    recovering |= window.giveUpOn(shouldFail, cause);
    for (ProducerBatch next = queue.peek();
        next != null && shouldFail.test(next);
        next = queue.peek()) {
      sender.buffer().fail(queue.remove(), cause.get());
    }
  }
}
