package dev.lockstep.client.producer;

/**
 * One sending of a batch.
 *
 * @param leadsWindow whether every earlier batch had been acknowledged when it was sent
 */
record SendAttempt(PartitionWriter writer, InFlightBatch inFlight, boolean leadsWindow) {
  /** False once the producer has stopped waiting for it, and perhaps sent the batch elsewhere. */
  @SuppressWarnings("ReferenceEquality") // Two attempts at one batch have equal fields.
  boolean isAwaited() {
    return inFlight.awaited == this;
  }
}
