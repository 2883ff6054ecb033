package dev.lockstep.client.producer;

import java.time.Duration;
import java.util.List;

/** See {@link ProducerBuilder} for what each means. */
record ProducerOptions(
    dev.lockstep.api.v1.Acks acks,
    dev.lockstep.api.v1.Compression compression,
    Duration linger,
    int maxBatchBytes,
    int bufferBytes,
    Duration maxBlock,
    Duration deliveryTimeout,
    List<ProducerObserver> observers) {}
