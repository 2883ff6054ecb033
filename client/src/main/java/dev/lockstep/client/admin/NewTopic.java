package dev.lockstep.client.admin;

import java.util.Map;
import java.util.OptionalInt;

/**
 * A topic to create. The cluster checks the values.
 *
 * @param partitions if empty, 1
 * @param replicas the replication factor; if empty, 3, or the number of nodes if that is less
 * @param settings those that differ from their defaults
 */
public record NewTopic(
    String name, OptionalInt partitions, OptionalInt replicas, Map<String, String> settings) {
  public NewTopic {
    settings = Map.copyOf(settings);
  }

  /** A topic with every default. */
  public static NewTopic named(String name) {
    return new NewTopic(name, OptionalInt.empty(), OptionalInt.empty(), Map.of());
  }

  public NewTopic withPartitions(int partitions) {
    return new NewTopic(name, OptionalInt.of(partitions), replicas, settings);
  }

  public NewTopic withReplicas(int replicas) {
    return new NewTopic(name, partitions, OptionalInt.of(replicas), settings);
  }

  public NewTopic withSettings(Map<String, String> settings) {
    return new NewTopic(name, partitions, replicas, settings);
  }
}
