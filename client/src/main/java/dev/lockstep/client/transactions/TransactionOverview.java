package dev.lockstep.client.transactions;

import java.time.Duration;

/**
 * A transaction at a glance.
 *
 * @param epoch counts its producer's transactions, from 0
 * @param age how long it has been in its state
 * @param timeout the age at which it is aborted if it is still open
 * @param partitions how many take part; the coordinator of a group with offsets in it counts as one
 */
public record TransactionOverview(
    String transactionalId,
    long producerId,
    int epoch,
    State state,
    Duration age,
    Duration timeout,
    int partitions) {
  /** How a transactional id stands. */
  public enum State {
    /** It is claimed, and has no transaction. */
    IDLE,
    OPEN,
    /** The commit is decided, and some partition may not show it yet. */
    COMMITTING,
    ABORTING
  }
}
