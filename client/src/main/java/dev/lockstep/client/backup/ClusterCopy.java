package dev.lockstep.client.backup;

import dev.lockstep.api.backup.Closing;
import dev.lockstep.api.backup.Entry;
import dev.lockstep.api.backup.Opening;
import dev.lockstep.api.backup.TopicEntry;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.RemoteAdmin;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.backup.BackupProgress.Stage;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.Cluster;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;

/** Writes the entries of a backup: one topic after another, and one partition after another. */
final class ClusterCopy {
  private final Cluster cluster;
  private final FrameWriter frames;
  private final BackupProgress progress;
  private long estimatedBytes;

  ClusterCopy(Cluster cluster, FrameWriter frames, BackupProgress progress) {
    this.cluster = cluster;
    this.frames = frames;
    this.progress = progress;
  }

  /** Takes every topic if none is named. */
  void write(Set<String> named) throws IOException {
    var opening =
        Opening.newBuilder()
            .setBackupId(UUID.randomUUID().toString())
            .setStartedAtMs(System.currentTimeMillis());
    frames.write(Entry.newBuilder().setOpening(opening));
    List<Topic> topics = describe(named);
    var groups = new GroupCopy(cluster);
    var copied = new HashSet<String>();
    for (Topic topic : topics) {
      FrameWriter.Mark before = frames.mark();
      try {
        write(topic);
        copied.add(topic.id());
      } catch (LockstepException e) {
        throwUnlessJustDeleted(e, named);
        frames.rewindTo(before);
      }
    }
    groups.write(copied, frames);
    var closing = Closing.newBuilder().setFinishedAtMs(System.currentTimeMillis());
    frames.write(Entry.newBuilder().setClosing(closing));
    frames.flush();
  }

  private List<Topic> describe(Set<String> named) {
    Admin admin = new RemoteAdmin(cluster);
    List<String> names =
        named.isEmpty()
            ? admin.listTopics().stream().map(Topic::name).toList()
            : named.stream().sorted().toList();
    var topics = new ArrayList<Topic>();
    for (String name : names) {
      try {
        TopicStatus status = admin.describeTopic(name);
        topics.add(status.topic());
        estimatedBytes +=
            status.partitions().stream().mapToLong(TopicStatus.Partition::bytes).sum();
      } catch (LockstepException e) {
        throwUnlessJustDeleted(e, named);
      }
    }
    return topics;
  }

  /** A backup of everything does not fail because some topic has ceased to be a part of it. */
  private static void throwUnlessJustDeleted(LockstepException failure, Set<String> named) {
    if (failure.reason() != Reason.UNKNOWN_TOPIC || !named.isEmpty()) {
      throw failure;
    }
  }

  private void write(Topic topic) throws IOException {
    var entry =
        TopicEntry.newBuilder()
            .setName(topic.name())
            .setPartitions(topic.partitions())
            .setReplicas(topic.replicas())
            .putAllSettings(topic.settings());
    frames.write(Entry.newBuilder().setTopic(entry));
    for (int number = 0; number < topic.partitions(); number++) {
      new PartitionCopy(new PartitionCalls(cluster, topic, number), frames, this::report).write();
    }
  }

  private void report() {
    long written = frames.mark().position();
    progress.reached(Stage.COPYING, written, Math.max(written, estimatedBytes));
  }
}
