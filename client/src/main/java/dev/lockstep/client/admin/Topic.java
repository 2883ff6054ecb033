package dev.lockstep.client.admin;

import java.util.Map;

/**
 * A topic as the cluster's metadata has it.
 *
 * @param id a UUID that no other topic ever has, not even a later one of the same name
 * @param replicas the replication factor
 * @param settings every setting, defaults included, ordered by name
 */
public record Topic(
    String name, String id, int partitions, int replicas, Map<String, String> settings) {}
