package dev.lockstep.client.consumer;

import java.util.Optional;

/**
 * The oldest open transaction of a partition. Committed reads stop at it until it ends.
 *
 * @param transactionalId empty unless the caller has a right on the id, or may read the cluster
 * @param firstOffset the offset of its first record, which is the last stable offset
 */
public record BlockingTransaction(Optional<String> transactionalId, long firstOffset) {
  static BlockingTransaction of(dev.lockstep.api.v1.BlockingTransaction wire) {
    return new BlockingTransaction(
        Optional.of(wire.getTransactionalId()).filter(id -> !id.isEmpty()), wire.getFirstOffset());
  }
}
