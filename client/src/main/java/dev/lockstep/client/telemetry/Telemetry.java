package dev.lockstep.client.telemetry;

import dev.lockstep.client.consumer.ConsumerObserver;
import dev.lockstep.client.producer.ProducerObserver;

/**
 * What a client reports to: {@link MicrometerMetrics}, {@link OpenTelemetryTracing} or your own. An
 * exception from one of its methods is logged, and has no effect on records.
 */
public interface Telemetry extends ProducerObserver, ConsumerObserver {}
