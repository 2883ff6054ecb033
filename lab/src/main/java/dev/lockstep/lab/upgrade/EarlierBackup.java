package dev.lockstep.lab.upgrade;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.GroupOverview;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.host.LabException;
import dev.lockstep.lab.host.Programs;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.system.LockstepCluster;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A backup that the earlier release took under load, and what restoring it must give: the records
 * that the earlier release itself restores, and the offsets that the groups had at the time.
 */
final class EarlierBackup {
  private static final String COPY_PREFIX = "restored-";
  private static final Duration POLL = Duration.ofMillis(100);

  private record Stored(
      int partition, long offset, long timestampMs, ByteString key, ByteString value) {}

  private final Path file;
  private final Map<String, Set<Stored>> records = new TreeMap<>();
  private final Map<String, Map<TopicPartition, Long>> offsetsBefore;
  private final Map<String, Map<TopicPartition, Long>> offsetsAfter;

  EarlierBackup(Path launcher, String servers, Lockstep client, Path file) {
    this.file = file;
    // Records that expire would not wait to be compared.
    List<String> topics =
        client.admin().listTopics().stream()
            .filter(topic -> "-1".equals(topic.settings().get("retention.ms")))
            .map(Topic::name)
            .toList();
    offsetsBefore = offsets(client);
    run(launcher, "backup", servers, topics.stream().map(topic -> "--topic=" + topic));
    offsetsAfter = offsets(client);
    run(
        launcher,
        "restore",
        servers,
        topics.stream().map(t -> "--rename=" + t + "=" + COPY_PREFIX + t));
    for (String topic : topics) {
      records.put(topic, read(client, COPY_PREFIX + topic));
      client.admin().deleteTopic(COPY_PREFIX + topic);
    }
  }

  static boolean hasOffsetsToTake(Lockstep client) {
    Collection<Map<TopicPartition, Long>> groups = offsets(client).values();
    return !groups.isEmpty() && groups.stream().noneMatch(Map::isEmpty);
  }

  long recordCount() {
    return records.values().stream().mapToLong(Set::size).sum();
  }

  /** Restores it with this release, and returns a sentence for each thing that is wrong. */
  List<String> restoreInto(String servers) {
    run(LockstepCluster.launcher(), "restore", servers, Stream.of());
    var wrong = new ArrayList<String>();
    try (Lockstep client = Lockstep.builder().servers(servers).build()) {
      records.forEach(
          (topic, expected) -> {
            Set<Stored> found = read(client, topic);
            if (!found.equals(expected)) {
              wrong.add(
                  "Topic %s lacks %s records, and has %s others."
                      .formatted(
                          topic,
                          Sets.difference(expected, found).size(),
                          Sets.difference(found, expected).size()));
            }
          });
      offsetsBefore.keySet().forEach(group -> checkOffsets(client, group, wrong));
    }
    return wrong;
  }

  private void checkOffsets(Lockstep client, String group, List<String> wrong) {
    Map<TopicPartition, Long> restored = client.admin().groups().offsets(group);
    offsetsBefore
        .getOrDefault(group, Map.of())
        .forEach(
            (partition, least) -> {
              long most = offsetsAfter.getOrDefault(group, Map.of()).getOrDefault(partition, least);
              Long offset = restored.get(partition);
              if (offset == null || offset < least || offset > most) {
                wrong.add(
                    "Group %s has the offset %s in %s, not one from %s to %s."
                        .formatted(group, offset, partition, least, most));
              }
            });
  }

  private void run(Path launcher, String command, String servers, Stream<String> options) {
    Stream<String> words =
        Stream.of(
            launcher.toString(), command, file.toString(), "--servers=" + servers, "--timeout=2m");
    Programs.run(Stream.concat(words, options).toList());
  }

  private static Map<String, Map<TopicPartition, Long>> offsets(Lockstep client) {
    List<String> groups = client.admin().groups().list().stream().map(GroupOverview::name).toList();
    return Maps.toMap(groups, client.admin().groups()::offsets);
  }

  /** Of a compacted topic, what no round will remove: each live key's latest record. */
  private static Set<Stored> read(Lockstep client, String topic) {
    boolean compacted =
        "compact"
            .equals(client.admin().describeTopic(topic).topic().settings().get("cleanup.policy"));
    var kept = new HashMap<List<Object>, Stored>();
    try (Consumer consumer = client.consumer().build()) {
      List<TopicPartition> partitions = consumer.partitionsOf(topic);
      consumer.assign(partitions);
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      long deadline = System.nanoTime() + Waiting.PATIENCE.toNanos();
      while (ends.entrySet().stream()
          .anyMatch(end -> consumer.position(end.getKey()) < end.getValue())) {
        if (System.nanoTime() - deadline > 0) {
          throw new LabException("Cannot read the restored topic " + topic + " to its end.");
        }
        for (ConsumerRecord record : consumer.poll(POLL)) {
          var stored =
              new Stored(
                  record.partition(),
                  record.offset(),
                  record.timestampMs(),
                  bytes(record.key()),
                  bytes(record.value()));
          List<Object> slot =
              List.of(stored.partition(), compacted ? stored.key() : stored.offset());
          if (compacted && record.value() == null) {
            kept.remove(slot);
          } else {
            kept.put(slot, stored);
          }
        }
      }
    }
    return Set.copyOf(kept.values());
  }

  private static ByteString bytes(byte @Nullable [] bytes) {
    return bytes == null ? ByteString.EMPTY : ByteString.copyFrom(bytes);
  }
}
