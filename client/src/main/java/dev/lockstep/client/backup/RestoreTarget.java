package dev.lockstep.client.backup;

import dev.lockstep.api.v1.BeginRestoreRequest;
import dev.lockstep.api.v1.GetRestoreStateResponse;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.RestoreSource;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.client.admin.RemoteAdmin;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.wire.UserText;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/**
 * The topic that one of a backup's topics goes into.
 *
 * @param wanted the backup's topic, with the name and the replicas that it is to have
 * @param sourceId what its partitions remember of where their records came from
 */
record RestoreTarget(ClusterClient cluster, BackupContents.Topic wanted, String sourceId) {

  /** A topic's name is too long to be a part of it. */
  static String sourceId(String backupId, String topic) {
    return backupId + "/" + UUID.nameUUIDFromBytes(topic.getBytes(StandardCharsets.UTF_8));
  }

  /**
   * The topic, if it exists. It may hold nothing but a part of this restore, and if it holds none,
   * must be just what this restore would create.
   */
  Optional<Topic> inspect() {
    Topic existing;
    try {
      existing = new RemoteAdmin(cluster).describeTopic(wanted.name()).topic();
    } catch (LockstepException e) {
      if (e.reason() == Reason.UNKNOWN_TOPIC) {
        return Optional.empty();
      }
      throw e;
    }
    if (existing.partitions() != wanted.partitions().size()) {
      throw conflict(
          "another number of partitions (%s, not %s)"
              .formatted(existing.partitions(), wanted.partitions().size()));
    }
    boolean begun = false;
    for (BackupContents.Partition partition : wanted.partitions()) {
      GetRestoreStateResponse state = calls(existing, partition).state();
      if (state.hasSource() && !state.getSource().equals(source(partition))) {
        throw conflict("records from another backup or topic");
      } else if (hasOwnRecords(state)) {
        throw conflict("records of its own");
      }
      begun |= state.hasSource();
    }
    if (!begun) {
      checkSettings(existing.settings());
    }
    return Optional.of(existing);
  }

  private void checkSettings(Map<String, String> existing) {
    wanted
        .settings()
        .forEach(
            (key, value) -> {
              if (!value.equals(existing.get(key))) {
                throw conflict(
                    "another %s than the backup's %s"
                        .formatted(UserText.quote(key), UserText.quote(value)));
              }
            });
  }

  Topic create() {
    var request = BeginRestoreRequest.newBuilder();
    request
        .getTopicBuilder()
        .setName(wanted.name())
        .setPartitions(wanted.partitions().size())
        .setReplicas(wanted.replicas())
        .putAllSettings(wanted.settings())
        .setRequestId(UUID.randomUUID().toString());
    try {
      cluster.call(RestoreGrpc.getBeginRestoreMethod(), request.build());
      return new RemoteAdmin(cluster).describeTopic(wanted.name()).topic();
    } catch (LockstepException e) {
      String remedy = e.reason() == Reason.NOT_ENOUGH_NODES ? " Ask for fewer replicas." : "";
      throw new LockstepException(
          e.reason(),
          "Cannot create %s. %s%s"
              .formatted(UserText.quote(wanted.name()), e.getMessage(), remedy));
    }
  }

  /** Closes a topic that {@link #inspect} has found, unless an earlier run has filled it. */
  Topic close(Topic topic) {
    if (wanted.partitions().stream().allMatch(partition -> isWhole(topic, partition))) {
      return topic;
    }
    setRestoring(topic, true);
    if (wanted.partitions().stream()
        .anyMatch(partition -> hasOwnRecords(calls(topic, partition).state()))) {
      // A producer came first, and keeps its topic.
      open(topic);
      throw conflict("records of its own");
    }
    return topic;
  }

  void open(Topic topic) {
    setRestoring(topic, false);
  }

  private void setRestoring(Topic topic, boolean restoring) {
    var request =
        SetRestoringRequest.newBuilder()
            .setTopic(topic.name())
            .setTopicId(topic.id())
            .setRestoring(restoring);
    cluster.call(RestoreGrpc.getSetRestoringMethod(), request.build());
  }

  private boolean isWhole(Topic topic, BackupContents.Partition partition) {
    GetRestoreStateResponse state = calls(topic, partition).state();
    return state.hasSource() && state.getEndOffset() >= partition.endOffset();
  }

  private static boolean hasOwnRecords(GetRestoreStateResponse state) {
    return !state.hasSource() && state.getEndOffset() > 0;
  }

  /** Indexed by partition number. */
  List<PartitionRestore> claim(Topic topic) {
    return wanted.partitions().stream()
        .map(partition -> PartitionRestore.claim(calls(topic, partition), source(partition)))
        .toList();
  }

  private PartitionCalls calls(Topic topic, BackupContents.Partition partition) {
    return new PartitionCalls(cluster, topic, partition.partition());
  }

  private RestoreSource source(BackupContents.Partition partition) {
    return RestoreSource.newBuilder()
        .setId(sourceId)
        .setStartOffset(partition.startOffset())
        .setEndOffset(partition.endOffset())
        .build();
  }

  private LockstepException conflict(String with) {
    return new LockstepException(
        Reason.RESTORE_CONFLICT,
        "Topic %s exists with %s. Nothing was changed. Restore under another name, or delete the topic."
            .formatted(UserText.quote(wanted.name()), with));
  }
}
