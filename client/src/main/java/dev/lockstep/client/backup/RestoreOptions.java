package dev.lockstep.client.backup;

import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;

/**
 * What to restore, and as what.
 *
 * @param topics by their names in the backup; if empty, all
 * @param newNames from a name in the backup to the one that the topic gets
 * @param replicas the replication factor of the topics that are created; if empty, as many as each
 *     had
 */
public record RestoreOptions(
    Set<String> topics, Map<String, String> newNames, OptionalInt replicas) {
  public RestoreOptions {
    topics = Set.copyOf(topics);
    newNames = Map.copyOf(newNames);
  }

  /** Every topic, as it was. */
  public static RestoreOptions everything() {
    return new RestoreOptions(Set.of(), Map.of(), OptionalInt.empty());
  }

  public RestoreOptions withTopics(Set<String> topics) {
    return new RestoreOptions(topics, newNames, replicas);
  }

  public RestoreOptions withNewNames(Map<String, String> newNames) {
    return new RestoreOptions(topics, newNames, replicas);
  }

  public RestoreOptions withReplicas(int replicas) {
    return new RestoreOptions(topics, newNames, OptionalInt.of(replicas));
  }
}
