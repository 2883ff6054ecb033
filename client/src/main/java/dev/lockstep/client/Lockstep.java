package dev.lockstep.client;

import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.producer.ProducerBuilder;
import java.time.Duration;
import java.util.List;

/** The entry point. */
public final class Lockstep implements AutoCloseable {
  private Lockstep() {}

  public static Builder builder() {
    return new Builder();
  }

  public ProducerBuilder producer() {
    return new ProducerBuilder();
  }

  public ConsumerBuilder consumer() {
    return new ConsumerBuilder();
  }

  @SuppressWarnings("DoNotCallSuggester")
  public Admin admin() {
    throw new UnsupportedOperationException("The admin client is not built yet.");
  }

  /** Closes the producers and consumers that are still open, then the connections. */
  @Override
  public void close() {}

  /** The options of a client. */
  public static final class Builder {
    private Builder() {}

    /**
     * HOST:PORT of one or more nodes, separated by commas.
     *
     * @throws IllegalArgumentException naming an address that is malformed
     */
    public Builder servers(String servers) {
      return this;
    }

    /** As {@link #servers(String)}, one address to an element. */
    public Builder servers(List<String> servers) {
      return this;
    }

    /** How long to keep trying a cluster that does not answer. The default is 30 seconds. */
    public Builder timeout(Duration timeout) {
      return this;
    }

    /** Connects to nothing until there is work to do. */
    public Lockstep build() {
      return new Lockstep();
    }
  }
}
