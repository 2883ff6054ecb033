package dev.lockstep.client.consumer;

/** The options of a {@link Consumer}. */
public final class ConsumerBuilder {
  /** Reads this node's own copy and no other. By default the leader's is read. */
  public ConsumerBuilder replica(String node) {
    return this;
  }

  public ConsumerBuilder fetchBytes(int fetchBytes) {
    return this;
  }

  public ConsumerBuilder maxPollRecords(int maxPollRecords) {
    return this;
  }

  @SuppressWarnings("DoNotCallSuggester")
  public Consumer build() {
    throw new UnsupportedOperationException("The consumer is not built yet.");
  }
}
