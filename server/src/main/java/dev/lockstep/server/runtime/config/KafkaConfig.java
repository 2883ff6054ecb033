package dev.lockstep.server.runtime.config;

import com.google.common.net.HostAndPort;
import java.util.List;

/**
 * A node's Kafka listeners. A client that comes to the second is told every node's second address.
 *
 * @param listen empty if the node does not speak Kafka's protocol
 * @param advertise how clients reach each of {@code listen}
 * @param autoCreateTopics whether a caller that may create a topic does so by asking for it
 */
public record KafkaConfig(
    List<HostAndPort> listen, List<HostAndPort> advertise, boolean autoCreateTopics) {
  public static final KafkaConfig OFF =
      new KafkaConfig(List.of(), List.of(), /* autoCreateTopics= */ false);

  /**
   * Throws {@link IllegalArgumentException}, worded for the operator, if the values cannot work.
   */
  public KafkaConfig {
    if (listen.size() != advertise.size()) {
      throw new IllegalArgumentException(
          "kafka-advertise must have one address for each of kafka-listen: %s, not %s."
              .formatted(listen.size(), advertise.size()));
    }
  }
}
