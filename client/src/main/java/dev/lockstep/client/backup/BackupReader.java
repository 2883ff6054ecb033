package dev.lockstep.client.backup;

import com.google.common.collect.ImmutableSortedMap;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.api.backup.Closing;
import dev.lockstep.api.backup.Entry;
import dev.lockstep.api.backup.Entry.KindCase;
import dev.lockstep.api.backup.GroupEntry;
import dev.lockstep.api.backup.Opening;
import dev.lockstep.api.backup.TopicEntry;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.client.backup.BackupProgress.Stage;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.Coordination;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** One pass over a backup, which checks that its entries make whole topics. */
final class BackupReader implements Closeable {
  private final FrameReader frames;
  private final Stage stage;
  private final BackupProgress progress;
  private final List<GroupEntry> groups = new ArrayList<>();
  private @Nullable Opening opening;

  BackupReader(Path file, Stage stage, BackupProgress progress) throws IOException {
    this.frames = new FrameReader(file);
    this.stage = stage;
    this.progress = progress;
  }

  Opening opening() throws IOException {
    if (opening == null) {
      frames.readPreamble();
      opening = expect(KindCase.OPENING, next()).getOpening();
    }
    return opening;
  }

  /** Hands over each batch once it is checked. What follows it may still prove bad. */
  BackupContents read(BiConsumer<TopicPartition, StoredBatch> receiver) throws IOException {
    Opening first = opening();
    var topics = new LinkedHashMap<String, BackupContents.Topic>();
    Entry entry = next();
    for (; entry.hasTopic(); entry = next()) {
      TopicEntry topic = entry.getTopic();
      if (topics.containsKey(topic.getName()) || topic.getPartitions() < 1) {
        throw frames.damaged("repeats a topic, or gives it no partitions");
      }
      topics.put(topic.getName(), readTopic(topic, receiver));
    }
    for (; entry.hasGroup(); entry = next()) {
      checkGroup(entry.getGroup(), topics);
      groups.add(entry.getGroup());
    }
    Closing closing = expect(KindCase.CLOSING, entry).getClosing();
    frames.expectEnd();
    return new BackupContents(
        first.getBackupId(),
        Instant.ofEpochMilli(first.getStartedAtMs()),
        Instant.ofEpochMilli(closing.getFinishedAtMs()),
        frames.position(),
        List.copyOf(topics.values()),
        groups.stream().map(GroupEntry::getName).distinct().toList(),
        closing.getHiddenGroups());
  }

  /** Call after {@link #read}. */
  List<GroupEntry> groups() {
    return groups;
  }

  private void checkGroup(GroupEntry group, Map<String, BackupContents.Topic> topics) {
    // Large groups have several entries, but a coordinator has room for few of those.
    if (groups.size() == 2 * Coordination.COORDINATORS * Coordination.MAX_GROUPS_PER_COORDINATOR) {
      throw frames.damaged("is one group more than a cluster can have");
    }
    for (Position position : group.getPositionsList()) {
      BackupContents.Topic topic = topics.get(position.getTopic());
      if (topic == null
          || position.getPartition() < 0
          || position.getPartition() >= topic.partitions().size()
          || position.getOffset() < 0) {
        throw frames.damaged("has an offset outside the backup's partitions");
      }
    }
  }

  private BackupContents.Topic readTopic(
      TopicEntry topic, BiConsumer<TopicPartition, StoredBatch> receiver) throws IOException {
    var partitions = new ArrayList<BackupContents.Partition>();
    for (int number = 0; number < topic.getPartitions(); number++) {
      partitions.add(readPartition(new TopicPartition(topic.getName(), number), receiver));
    }
    return new BackupContents.Topic(
        topic.getName(),
        topic.getReplicas(),
        ImmutableSortedMap.copyOf(topic.getSettingsMap()),
        List.copyOf(partitions));
  }

  private BackupContents.Partition readPartition(
      TopicPartition partition, BiConsumer<TopicPartition, StoredBatch> receiver)
      throws IOException {
    long start = expect(KindCase.PARTITION_START, next()).getPartitionStart().getStartOffset();
    long records = 0;
    long lowestNext = 0;
    Entry entry = next();
    for (; entry.hasBatch(); entry = next()) {
      StoredBatch stored = entry.getBatch();
      // The leader's checksum, which also covers the way from its disk into the file.
      if (Batches.checksum(stored.getBatch().getPayload()) != stored.getBatch().getCrc32C()) {
        throw frames.damaged("has records of " + partition + " that do not match their checksum");
      } else if (stored.getBaseOffset() < lowestNext) {
        throw frames.damaged("repeats offsets of " + partition);
      }
      records += countFrom(start, stored);
      lowestNext = stored.getBaseOffset() + stored.getBatch().getRecordCount();
      receiver.accept(partition, stored);
    }
    long end = expect(KindCase.PARTITION_END, entry).getPartitionEnd().getEndOffset();
    if (start < 0 || end < Math.max(start, lowestNext)) {
      throw frames.damaged("gives " + partition + " offsets that do not enclose its records");
    }
    return new BackupContents.Partition(partition.partition(), start, end, records);
  }

  /** Only a batch that a trim has cut into needs to be unpacked for this. */
  private long countFrom(long start, StoredBatch stored) {
    long offset = stored.getBaseOffset();
    if (offset >= start) {
      return stored.getBatch().getRecordCount();
    }
    try {
      long count = 0;
      for (Record record :
          RecordList.parseFrom(Batches.decompress(stored.getBatch())).getRecordsList()) {
        offset = record.hasOffset() ? record.getOffset() : offset;
        count += offset++ >= start ? 1 : 0;
      }
      return count;
    } catch (InvalidProtocolBufferException | ApiException e) {
      throw frames.damaged("has records that are malformed");
    }
  }

  private Entry next() throws IOException {
    Entry entry = frames.next();
    progress.reached(stage, frames.position(), frames.size());
    return entry;
  }

  private Entry expect(KindCase kind, Entry entry) {
    if (entry.getKindCase() != kind) {
      throw frames.damaged("is out of place");
    }
    return entry;
  }

  @Override
  public void close() throws IOException {
    frames.close();
  }
}
