package dev.lockstep.client.backup;

import com.google.common.collect.Sets;
import dev.lockstep.api.backup.GroupEntry;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.backup.BackupProgress.Stage;
import dev.lockstep.client.errors.BadBackupException;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One run of a restore, from a backup that has been checked. */
final class Restore {
  private final ClusterClient cluster;
  private final BackupContents checked;

  /** All by the topic's name in the backup. */
  private final Map<String, RestoreTarget> targets = new LinkedHashMap<>();

  private final Map<String, List<PartitionRestore>> restores = new LinkedHashMap<>();

  private final Map<String, Topic> topics = new LinkedHashMap<>();

  private @Nullable PartitionRestore current;

  Restore(ClusterClient cluster, BackupContents checked, RestoreOptions options) {
    this.checked = checked;
    this.cluster = cluster;
    var names = new HashSet<String>();
    for (BackupContents.Topic topic : checked.topics()) {
      if (options.topics().isEmpty() || options.topics().contains(topic.name())) {
        var wanted =
            new BackupContents.Topic(
                options.newNames().getOrDefault(topic.name(), topic.name()),
                options.replicas().orElse(topic.replicas()),
                topic.settings(),
                topic.partitions());
        if (!names.add(wanted.name())) {
          throw new LockstepException(
              Reason.INVALID_REQUEST,
              "Two topics would be restored as " + UserText.quote(wanted.name()) + ".");
        }
        String sourceId = RestoreTarget.sourceId(checked.id(), topic.name());
        targets.put(topic.name(), new RestoreTarget(cluster, wanted, sourceId));
      }
    }
    for (String named : Sets.union(options.topics(), options.newNames().keySet())) {
      if (!targets.containsKey(named)) {
        boolean held = checked.topics().stream().anyMatch(topic -> topic.name().equals(named));
        String why = held ? "is given a new name, but not chosen" : "is not in the backup";
        throw new LockstepException(
            Reason.INVALID_REQUEST, "Topic %s %s.".formatted(UserText.quote(named), why));
      }
    }
  }

  BackupContents run(Path file, BackupProgress progress) throws IOException {
    List<GroupEntry> groups;
    try (var reader = new BackupReader(file, Stage.RESTORING, progress)) {
      // Every later checksum depends on the id, so the same id means the same records.
      if (!reader.opening().getBackupId().equals(checked.id())) {
        throw new BadBackupException(
            BadBackupException.Fault.DAMAGED,
            UserText.quote(file.toString()) + " was replaced while it was being checked.");
      }
      claimAll();
      reader.read(this::pass);
      groups = reader.groups();
    }
    restores.values().forEach(topic -> topic.forEach(PartitionRestore::finish));
    List<String> restored = new GroupOffsetsRestore(cluster, topics).restore(groups);
    // Last, so that no job finds one topic whole and another not, or its offsets missing.
    targets.forEach((name, target) -> target.open(Objects.requireNonNull(topics.get(name))));
    return new BackupContents(
        checked.id(),
        checked.startedAt(),
        checked.finishedAt(),
        checked.bytes(),
        targets.values().stream().map(RestoreTarget::wanted).toList(),
        restored,
        checked.hiddenGroups());
  }

  private void claimAll() {
    var existing = new HashMap<String, Topic>();
    targets.forEach(
        (name, target) -> target.inspect().ifPresent(found -> existing.put(name, found)));
    targets.forEach(
        (name, target) -> {
          Topic topic =
              Optional.ofNullable(existing.get(name)).map(target::close).orElseGet(target::create);
          restores.put(name, target.claim(topic));
          topics.put(name, topic);
        });
  }

  private void pass(TopicPartition partition, StoredBatch batch) {
    List<PartitionRestore> topic = restores.get(partition.topic());
    if (topic == null) {
      return;
    }
    PartitionRestore restore = topic.get(partition.partition());
    // Now and not at the end, so that only one partition's batches are held at a time.
    if (current != null && current != restore) {
      current.finish();
    }
    current = restore;
    restore.add(batch);
  }
}
