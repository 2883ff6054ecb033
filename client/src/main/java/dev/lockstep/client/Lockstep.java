package dev.lockstep.client;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import com.google.common.base.Splitter;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.RemoteAdmin;
import dev.lockstep.client.backup.Backups;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.KeyLookup;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerBuilder;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.Credentials;
import dev.lockstep.client.telemetry.Telemetry;
import dev.lockstep.wire.net.HostPorts;
import dev.lockstep.wire.tls.TlsFiles;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * The client of a Lockstep cluster.
 *
 * <pre>{@code
 * try (Lockstep lockstep = Lockstep.builder().servers(servers).build()) {
 *   lockstep.admin().createTopic(NewTopic.named("orders").withPartitions(3));
 *
 *   try (Producer producer = lockstep.producer().build()) {
 *     producer.send(ProducerRecord.of("orders", bytes("order-17"), bytes("paid"))).join();
 *   }
 *
 *   try (Consumer consumer = lockstep.consumer().build()) {
 *     consumer.assign(consumer.partitionsOf("orders"));
 *     consumer.poll(Duration.ofSeconds(10)).forEach(handler);
 *   }
 * }
 * }</pre>
 *
 * <p>Make one for each cluster and share it: it is safe for many threads, and its {@link Producer
 * producers}, {@link Consumer consumers} and {@link Admin admin} use one connection to each node.
 * It finds the other nodes through any one that answers, and follows leaders by itself.
 */
public final class Lockstep implements AutoCloseable {
  private final ClusterClient cluster;

  private final List<Telemetry> telemetry;

  private Lockstep(ClusterClient cluster, List<Telemetry> telemetry) {
    this.telemetry = telemetry;
    this.cluster = cluster;
  }

  public static Builder builder() {
    return new Builder();
  }

  public ProducerBuilder producer() {
    return new ProducerBuilder(cluster, List.copyOf(telemetry));
  }

  public ConsumerBuilder consumer() {
    return new ConsumerBuilder(cluster, List.copyOf(telemetry));
  }

  /**
   * The key's latest record in a compacted topic, or empty if it has none or that is a tombstone.
   * The answer reflects every write that was acknowledged before this call.
   */
  public Optional<ConsumerRecord> get(String topic, byte[] key) {
    return new KeyLookup(cluster).get(topic, key);
  }

  /** As {@link #get(String, byte[])}, in this partition whichever the key would choose. */
  public Optional<ConsumerRecord> get(TopicPartition partition, byte[] key) {
    return new KeyLookup(cluster).get(partition, key);
  }

  public Admin admin() {
    return new RemoteAdmin(cluster);
  }

  public Backups backups() {
    return new Backups(cluster);
  }

  /** Closes open producers (which flush), consumers and table views, then the connections. */
  @Override
  public void close() {
    cluster.close();
  }

  /** The options of a client. */
  public static final class Builder {
    private List<String> servers = List.of();
    private Duration timeout = Duration.ofSeconds(30);
    private Optional<Path> authorities = Optional.empty();
    private Optional<TlsFiles.Identity> identity = Optional.empty();
    private Optional<Supplier<String>> token = Optional.empty();

    private final List<Telemetry> telemetry = new ArrayList<>();

    private Builder() {}

    /**
     * HOST:PORT of one or more nodes, separated by commas. Required.
     *
     * @throws IllegalArgumentException naming an address that is malformed
     */
    public Builder servers(String servers) {
      return servers(Splitter.on(',').trimResults().omitEmptyStrings().splitToList(servers));
    }

    /** As {@link #servers(String)}, one address to an element. */
    public Builder servers(List<String> servers) {
      checkArgument(!servers.isEmpty(), "Give at least one server, as HOST:PORT.");
      this.servers = servers.stream().map(server -> HostPorts.parse(server).toString()).toList();
      return this;
    }

    /** How long to keep trying a cluster that does not answer. The default is 30 seconds. */
    public Builder timeout(Duration timeout) {
      checkArgument(timeout.compareTo(Duration.ZERO) > 0, "The timeout must be more than zero.");
      this.timeout = timeout;
      return this;
    }

    /**
     * Turns TLS on, trusting the certificates in this PEM file. It is read again when it changes.
     */
    public Builder tls(Path authorities) {
      this.authorities = Optional.of(authorities);
      return this;
    }

    /**
     * Makes the client the caller that this certificate names. Both files are PEM, and are read
     * again when they change.
     */
    public Builder certificate(Path certificate, Path key) {
      identity = Optional.of(new TlsFiles.Identity(certificate, key));
      return this;
    }

    /** Makes the client the caller for whom this token was created, whatever its certificate. */
    public Builder token(String token) {
      return token(() -> token);
    }

    /**
     * As {@link #token(String)}, for one that changes. It is asked at each call, and must not
     * block.
     */
    public Builder token(Supplier<String> source) {
      token = Optional.of(source);
      return this;
    }

    /**
     * Adds metrics or tracing to the client's producers and consumers. Call it once for each.
     *
     * @see dev.lockstep.client.telemetry.MicrometerMetrics
     * @see dev.lockstep.client.telemetry.OpenTelemetryTracing
     */
    public Builder telemetry(Telemetry added) {
      telemetry.add(Objects.requireNonNull(added));
      return this;
    }

    /**
     * Connects to nothing until there is work to do.
     *
     * @throws IllegalArgumentException naming a TLS file that cannot be used
     */
    public Lockstep build() {
      checkState(!servers.isEmpty(), "Call servers() before build().");
      checkState(
          authorities.isPresent() || (identity.isEmpty() && token.isEmpty()),
          "A token or a certificate is sent only over TLS. Call tls() too.");
      Credentials credentials =
          authorities
              .map(file -> Credentials.of(new TlsFiles(file, identity), token))
              .orElse(Credentials.NONE);
      return new Lockstep(new ClusterClient(servers, timeout, credentials), List.copyOf(telemetry));
    }
  }
}
