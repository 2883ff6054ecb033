package dev.lockstep.client.producer;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.Range;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.time.Duration;
import java.util.List;

/**
 * The options of a {@link Producer}, a {@link TransactionalProducer} or a {@link
 * ConditionalProducer}.
 */
public final class ProducerBuilder {
  private final ClusterClient cluster;
  private final List<ProducerObserver> observers;
  private Acks acks = Acks.MAJORITY;
  private Compression compression = Compression.NONE;
  private Duration linger = Duration.ZERO;
  private int maxBatchBytes = 256 << 10;
  private int bufferBytes = 32 << 20;
  private Duration maxBlock;
  private Duration deliveryTimeout;
  private Duration transactionTimeout = Coordination.DEFAULT_TRANSACTION_TIMEOUT;

  /** Internal: get a builder from {@code Lockstep.producer()}. */
  public ProducerBuilder(ClusterClient cluster, List<ProducerObserver> observers) {
    this.observers = observers;
    this.cluster = cluster;
    this.maxBlock = cluster.timeout();
    this.deliveryTimeout = cluster.timeout();
  }

  /** The default is {@link Acks#MAJORITY}. */
  public ProducerBuilder acks(Acks acks) {
    this.acks = acks;
    return this;
  }

  /** The default is {@link Compression#NONE}. */
  public ProducerBuilder compression(Compression compression) {
    this.compression = compression;
    return this;
  }

  /**
   * How long, at most, a batch that is not full waits for more records. The default is zero: under
   * load, batches grow anyway while earlier ones are on their way.
   */
  public ProducerBuilder linger(Duration linger) {
    checkArgument(!linger.isNegative(), "linger cannot be negative.");
    this.linger = linger;
    return this;
  }

  /**
   * The size before compression at which a batch is full, unless the topic's {@code
   * max.message.bytes} is less. A larger record travels alone. The default is 256 KiB.
   */
  public ProducerBuilder maxBatchBytes(int maxBatchBytes) {
    checkArgument(
        maxBatchBytes >= 1 && maxBatchBytes <= Limits.MAX_BATCH_BYTES,
        "maxBatchBytes must be from 1 to %s, but got %s.",
        Limits.MAX_BATCH_BYTES,
        maxBatchBytes);
    this.maxBatchBytes = maxBatchBytes;
    return this;
  }

  /** How much may be unacknowledged before a send blocks. The default is 32 MiB. */
  public ProducerBuilder bufferBytes(long bufferBytes) {
    checkArgument(
        bufferBytes >= 1 && bufferBytes <= Integer.MAX_VALUE,
        "bufferBytes must be from 1 to %s, but got %s.",
        Integer.MAX_VALUE,
        bufferBytes);
    this.bufferBytes = (int) bufferBytes;
    return this;
  }

  /** How long a send may wait for room in the buffer. The default is the client's timeout. */
  public ProducerBuilder maxBlock(Duration maxBlock) {
    checkArgument(!maxBlock.isNegative(), "maxBlock cannot be negative.");
    this.maxBlock = maxBlock;
    return this;
  }

  /**
   * How long a batch is retried, from its first record. It does not run out while a node slows the
   * producer to its quota, unless the partition's writes are failing. The default is the client's
   * timeout.
   */
  public ProducerBuilder deliveryTimeout(Duration deliveryTimeout) {
    this.deliveryTimeout = deliveryTimeout;
    return this;
  }

  /** How long a transaction may stay open, and so block readers. The default is a minute. */
  public ProducerBuilder transactionTimeout(Duration transactionTimeout) {
    checkArgument(
        Range.closed(Coordination.MIN_TIMEOUT, Coordination.MAX_TRANSACTION_TIMEOUT)
            .contains(transactionTimeout),
        "transactionTimeout must be from a second to %s minutes.",
        Coordination.MAX_TRANSACTION_TIMEOUT.toMinutes());
    this.transactionTimeout = transactionTimeout;
    return this;
  }

  public Producer build() {
    return new BatchingProducer(cluster, options());
  }

  /** Blocks to take the id over. Its earlier owner is fenced, and what that had open is aborted. */
  public TransactionalProducer buildTransactional(String transactionalId) {
    ErrorTranslator.checkArgument(
        () -> Coordination.checkName("transactional id", transactionalId));
    return new TransactionRunner(
        cluster,
        options(),
        new TransactionalIdentity(cluster, transactionalId, transactionTimeout));
  }

  /** Of the options, only acks, compression and the delivery timeout apply to it. */
  public ConditionalProducer buildConditional() {
    return new UnaryProducer(cluster, options(), new EpochPool(cluster));
  }

  private ProducerOptions options() {
    checkArgument(
        deliveryTimeout.compareTo(linger) > 0, "deliveryTimeout must be longer than linger.");
    return new ProducerOptions(
        dev.lockstep.api.v1.Acks.valueOf("ACKS_" + acks.name()),
        dev.lockstep.api.v1.Compression.valueOf("COMPRESSION_" + compression.name()),
        linger,
        maxBatchBytes,
        bufferBytes,
        maxBlock,
        deliveryTimeout,
        observers);
  }
}
