package dev.lockstep.lab.upgrade;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.GroupOverview;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.driver.lockstep.PartitionReader;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.host.Workspace;
import java.nio.file.Path;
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

  record RestoredRecord(
      int partition, long offset, long timestampMs, ByteString key, ByteString value) {}

  /**
   * What a cluster holds after a restore.
   *
   * @param records by topic
   * @param offsets by group
   */
  record Restored(
      Map<String, Set<RestoredRecord>> records, Map<String, Map<TopicPartition, Long>> offsets) {
    long recordCount() {
      return records.values().stream().mapToLong(Set::size).sum();
    }

    /** A sentence for each. */
    List<String> differencesFrom(Restored expected) {
      var found = new ArrayList<String>();
      for (var wanted : expected.records.entrySet()) {
        Set<RestoredRecord> got = records.getOrDefault(wanted.getKey(), Set.of());
        int missing = Sets.difference(wanted.getValue(), got).size();
        int extra = Sets.difference(got, wanted.getValue()).size();
        if (missing + extra > 0) {
          found.add(
              "Topic %s lacks %s records, and has %s others."
                  .formatted(wanted.getKey(), missing, extra));
        }
      }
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
    try (var testbed = new Testbed(workspace, "restored", Set.of());
        var cluster = LockstepCluster.ofAnyRelease(testbed, Map.of(), any -> launcher);
        Lockstep client = cluster.clientBuilder().build()) {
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
  private static Set<RestoredRecord> read(Lockstep client, String topic) {
    boolean compacted =
        "compact"
            .equals(client.admin().describeTopic(topic).topic().settings().get("cleanup.policy"));
    var records = new ArrayList<ConsumerRecord>();
    try (Consumer consumer = client.consumer().build()) {
      PartitionReader.readToEnds(
          consumer, consumer.endOffsets(consumer.partitionsOf(topic)), records::add);
    }
    var kept = new HashMap<List<Object>, ConsumerRecord>();
    records.forEach(
        r -> kept.put(List.of(r.partition(), compacted ? bytes(r.key()) : r.offset()), r));
    return kept.values().stream()
        .filter(r -> !compacted || r.value() != null)
        .map(
            r ->
                new RestoredRecord(
                    r.partition(), r.offset(), r.timestampMs(), bytes(r.key()), bytes(r.value())))
        .collect(toSet());
  }

  private static ByteString bytes(byte @Nullable [] bytes) {
    return bytes == null ? ByteString.EMPTY : ByteString.copyFrom(bytes);
  }
}
