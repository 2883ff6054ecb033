package dev.lockstep.client.producer;

import dev.lockstep.client.errors.ConditionFailedException;
import dev.lockstep.client.errors.WriteException;
import java.util.List;

/**
 * Appends records only if a {@link Condition} holds at their place in the log. Of two appends that
 * expect the same, at most one succeeds.
 *
 * <pre>{@code
 * ConditionalProducer producer = lockstep.producer().buildConditional();
 * Condition unchanged =
 *     lockstep
 *         .get("prices", bytes("tea"))
 *         .map(current -> Condition.keyOffset(current.offset()))
 *         .orElse(Condition.keyAbsent());
 * try {
 *   producer.append(ProducerRecord.of("prices", bytes("tea"), bytes(price)), unchanged);
 *   return "stored";
 * } catch (ConditionFailedException e) {
 *   return e.outcome() == Outcome.NOT_WRITTEN ? "another writer came first" : "perhaps stored";
 * }
 * }</pre>
 *
 * <p>An append blocks, and retries until the delivery timeout. The partition deduplicates retries,
 * so an append is stored once and never fails on account of its own earlier attempt.
 *
 * <p>Keep one and share it: it is safe for many threads, and has nothing to close.
 */
public interface ConditionalProducer {
  /** As {@link #append(List, Condition)}, for one record. */
  default Acknowledgement append(ProducerRecord record, Condition condition) {
    return append(List.of(record), condition);
  }

  /**
   * Appends all the records or none, as one batch. They must go to one partition.
   *
   * @return where the first record is; the others follow it without gaps
   * @throws ConditionFailedException if the condition does not hold
   * @throws WriteException for any other failure
   */
  Acknowledgement append(List<ProducerRecord> records, Condition condition);
}
