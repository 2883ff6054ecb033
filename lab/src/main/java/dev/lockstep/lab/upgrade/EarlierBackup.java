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
import dev.lockstep.lab.host.Rack;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.rig.Rig;
import dev.lockstep.lab.system.LockstepCluster;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A backup that the earlier release took under load. Both releases must restore it alike. */
final class EarlierBackup {
  private static final Duration POLL = Duration.ofMillis(100);

  record Stored(int partition, long offset, long timestampMs, ByteString key, ByteString value) {}

  /**
   * What a cluster holds after a restore.
   *
   * @param records by topic
   * @param offsets by group
   */
  record Restored(
      Map<String, Set<Stored>> records, Map<String, Map<TopicPartition, Long>> offsets) {
    long recordCount() {
      return records.values().stream().mapToLong(Set::size).sum();
    }

    /** A sentence for each. */
    List<String> differencesFrom(Restored expected) {
      var found = new ArrayList<String>();
      expected.records.forEach(
          (topic, wanted) -> {
            Set<Stored> got = records.getOrDefault(topic, Set.of());
            if (!got.equals(wanted)) {
              found.add(
                  "Topic %s lacks %s records, and has %s others."
                      .formatted(
                          topic,
                          Sets.difference(wanted, got).size(),
                          Sets.difference(got, wanted).size()));
            }
          });
      if (!offsets.equals(expected.offsets)) {
        found.add("The groups' offsets are %s, not %s.".formatted(offsets, expected.offsets));
      }
      if (recordCount() == 0 || offsets.isEmpty()) {
        found.add("No records came back, or no groups.");
      }
      return found;
    }
  }

  private final Workspace workspace;
  private final Path file;
  private final List<String> topics;

  EarlierBackup(Workspace workspace, Path launcher, String servers, Lockstep client) {
    this.workspace = workspace;
    file = workspace.root().resolve("earlier.backup");
    // Records that expire would not wait to be compared.
    topics =
        client.admin().listTopics().stream()
            .filter(topic -> "-1".equals(topic.settings().get("retention.ms")))
            .map(Topic::name)
            .toList();
    run(launcher, "backup", servers, topics.stream().map(topic -> "--topic=" + topic));
  }

  static boolean hasOffsetsToTake(Lockstep client) {
    Collection<Map<TopicPartition, Long>> groups = offsets(client).values();
    return !groups.isEmpty() && groups.stream().noneMatch(Map::isEmpty);
  }

  /** Restores it with a release's command, into new nodes of that release. */
  Restored restoreWith(Path launcher) {
    try (var rack = new Rack(workspace, "restored", Set.of());
        LockstepCluster cluster =
            LockstepCluster.startWith(node -> launcher, rack, Rig.JVM, Map.of());
        Lockstep client = Lockstep.builder().servers(cluster.servers()).build()) {
      run(launcher, "restore", cluster.servers(), Stream.of());
      return new Restored(Maps.toMap(topics, topic -> read(client, topic)), offsets(client));
    }
  }

  private void run(Path launcher, String command, String servers, Stream<String> options) {
    Stream<String> words =
        Stream.of(
            launcher.toString(), command, file.toString(), "--servers=" + servers, "--timeout=2m");
    workspace.run(Stream.concat(words, options).toArray(String[]::new));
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
