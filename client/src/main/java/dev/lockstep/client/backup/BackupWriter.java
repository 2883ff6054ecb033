package dev.lockstep.client.backup;

import dev.lockstep.api.backup.Closing;
import dev.lockstep.api.backup.Entry;
import dev.lockstep.api.backup.Opening;
import dev.lockstep.api.backup.TopicEntry;
import dev.lockstep.api.v1.TakeCutResponse;
import dev.lockstep.client.admin.RemoteAdmin;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.backup.BackupProgress.Stage;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Set;
import java.util.UUID;

/** Writes the entries of a backup from one cut: one topic after another, and then the groups. */
final class BackupWriter {
  private static final int MAX_ATTEMPTS = 5;

  private final ClusterClient cluster;
  private final FrameWriter frames;
  private final BackupProgress progress;
  private long estimatedBytes;

  BackupWriter(ClusterClient cluster, FrameWriter frames, BackupProgress progress) {
    this.cluster = cluster;
    this.frames = frames;
    this.progress = progress;
  }

  /**
   * Takes every topic if none is named. If a part of the cut is lost, it begins again with another.
   */
  void write(Set<String> named) throws IOException {
    FrameWriter.Mark start = frames.mark();
    for (int attempt = 1; ; attempt++) {
      var opening =
          Opening.newBuilder()
              .setBackupId(UUID.randomUUID().toString())
              .setStartedAtMs(System.currentTimeMillis());
      frames.write(Entry.newBuilder().setOpening(opening));
      try (var cut = new CutLease(cluster, named)) {
        write(cut, named);
        return;
      } catch (LockstepException e) {
        String remedy =
            switch (e.reason()) {
              case OFFSET_OUT_OF_RANGE -> "Postpone trims until the backup is done.";
              case RESYNC_REQUIRED ->
                  "A cut is lost after a day, when a disk is nearly full, or if this client stalls. Free space, or name fewer topics.";
              default -> throw e;
            };
        if (attempt == MAX_ATTEMPTS) {
          throw new LockstepException(
              e.reason(),
              "Gave up after %s cuts. %s %s".formatted(attempt, e.getMessage(), remedy));
        }
        frames.rewindTo(start);
      }
    }
  }

  private void write(CutLease cut, Set<String> named) throws IOException {
    var groups = new GroupOffsetsBackup(cluster, cut);
    estimatedBytes = 0;
    var topics = new LinkedHashMap<Topic, Integer>();
    for (TakeCutResponse.Topic topic : cut.topics()) {
      try {
        topics.put(describe(topic), topic.getPartitions());
      } catch (LockstepException e) {
        throwUnlessJustDeleted(e, named);
      }
      cut.renewIfDue();
    }
    for (var topic : topics.entrySet()) {
      FrameWriter.Mark before = frames.mark();
      try {
        write(cut, topic.getKey(), topic.getValue());
        groups.noteCopied(topic.getKey());
        cut.release(topic.getKey().id());
      } catch (LockstepException e) {
        throwUnlessJustDeleted(e, named);
        frames.rewindTo(before);
      }
    }
    groups.write(frames);
    var closing =
        Closing.newBuilder()
            .setFinishedAtMs(System.currentTimeMillis())
            .setHiddenGroups(groups.hidden());
    frames.write(Entry.newBuilder().setClosing(closing));
    frames.flush();
  }

  /** A backup of everything does not fail because some topic has ceased to be a part of it. */
  private static void throwUnlessJustDeleted(LockstepException failure, Set<String> named) {
    if (failure.reason() != Reason.UNKNOWN_TOPIC || !named.isEmpty()) {
      throw failure;
    }
  }

  private Topic describe(TakeCutResponse.Topic topic) {
    TopicStatus status = new RemoteAdmin(cluster).describeTopic(topic.getName());
    if (!status.topic().id().equals(topic.getId())) {
      throw ErrorTranslator.deleted(topic.getName());
    }
    estimatedBytes += status.partitions().stream().mapToLong(TopicStatus.Partition::bytes).sum();
    return status.topic();
  }

  /** Partitions that were added after the cut are no part of it. */
  private void write(CutLease cut, Topic topic, int partitions) throws IOException {
    var entry =
        TopicEntry.newBuilder()
            .setName(topic.name())
            .setPartitions(partitions)
            .setReplicas(topic.replicas())
            .putAllSettings(topic.settings());
    frames.write(Entry.newBuilder().setTopic(entry));
    for (int number = 0; number < partitions; number++) {
      new PartitionBackup(new PartitionCalls(cluster, topic, number), cut, frames, this::report)
          .write();
    }
  }

  private void report() {
    long written = frames.mark().position();
    progress.reached(Stage.COPYING, written, Math.max(written, estimatedBytes));
  }
}
