package dev.lockstep.client;

import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.telemetry.MicrometerMetrics;
import dev.lockstep.client.telemetry.OpenTelemetryTracing;
import io.micrometer.core.instrument.MeterRegistry;
import io.opentelemetry.api.OpenTelemetry;
import java.time.Duration;

/**
 * The manual's examples that need the optional libraries, which {@link ClientExamples} must not.
 */
final class TelemetryExamples {
  private TelemetryExamples() {}

  static Lockstep connect(String servers, MeterRegistry registry, OpenTelemetry openTelemetry) {
    return Lockstep.builder()
        .servers(servers)
        .telemetry(MicrometerMetrics.of(registry))
        .telemetry(OpenTelemetryTracing.of(openTelemetry))
        .build();
  }

  static void handle(
      OpenTelemetry openTelemetry,
      Consumer consumer,
      java.util.function.Consumer<ConsumerRecord> handler) {
    var tracing = OpenTelemetryTracing.of(openTelemetry);
    consumer.poll(Duration.ofSeconds(10)).forEach(tracing.traced(handler));
  }
}
