package dev.lockstep.client.producer;

import java.time.Duration;

/** The options of a {@link Producer}. */
public final class ProducerBuilder {
  public ProducerBuilder acks(Acks acks) {
    return this;
  }

  public ProducerBuilder compression(Compression compression) {
    return this;
  }

  public ProducerBuilder linger(Duration linger) {
    return this;
  }

  public ProducerBuilder maxBatchBytes(int maxBatchBytes) {
    return this;
  }

  public ProducerBuilder bufferBytes(long bufferBytes) {
    return this;
  }

  /** How long a send may block. The default is the client's timeout. */
  public ProducerBuilder maxBlock(Duration maxBlock) {
    return this;
  }

  /** How long a record is retried. The default is the client's timeout. */
  public ProducerBuilder deliveryTimeout(Duration deliveryTimeout) {
    return this;
  }

  @SuppressWarnings("DoNotCallSuggester")
  public Producer build() {
    throw new UnsupportedOperationException("The producer is not built yet.");
  }
}
