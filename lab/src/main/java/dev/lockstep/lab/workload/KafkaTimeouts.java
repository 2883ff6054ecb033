package dev.lockstep.lab.workload;

import com.google.common.collect.ImmutableMap;
import java.time.Duration;

/**
 * Settings with which Kafka's clients give up, and try another node, within the span of a fault.
 */
final class KafkaTimeouts {
  /** A frozen node answers nothing, and by default a client would wait 30 s for it. */
  private static final String REQUEST_MS = "1500";

  private static final ImmutableMap<String, String> COMMON =
      ImmutableMap.of(
          "request.timeout.ms",
          REQUEST_MS,
          "socket.connection.setup.timeout.ms",
          REQUEST_MS,
          "socket.connection.setup.timeout.max.ms",
          REQUEST_MS);

  private KafkaTimeouts() {}

  static ImmutableMap<String, String> ofProducer(Duration delivery) {
    String millis = Long.toString(delivery.toMillis());
    return ImmutableMap.<String, String>builder()
        .putAll(COMMON)
        .put("delivery.timeout.ms", millis)
        .put("max.block.ms", millis)
        .buildOrThrow();
  }

  static ImmutableMap<String, String> ofConsumer() {
    return ImmutableMap.<String, String>builder()
        .putAll(COMMON)
        .put("default.api.timeout.ms", "3000")
        .buildOrThrow();
  }
}
