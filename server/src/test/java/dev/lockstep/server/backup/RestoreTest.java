package dev.lockstep.server.backup;

import static dev.lockstep.api.v1.Compression.COMPRESSION_ZSTD;
import static dev.lockstep.api.v1.Finding.FINDING_SOUND;
import static dev.lockstep.api.v1.Reason.REASON_CONDITION_FAILED;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_UNFINISHED;
import static dev.lockstep.client.backup.BackupProgress.IGNORED;
import static dev.lockstep.client.backup.BackupProgress.Stage.RESTORING;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.KeyedTopic.keyed;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.Header;
import dev.lockstep.api.v1.OffsetKind;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.api.v1.ReplicaCheck;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.backup.BackupContents;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.client.errors.BadBackupException;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.server.node.Platform;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.Limits;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Backups of one cluster, restored into another of three nodes. */
class RestoreTest extends OnSourceNode {
  private static final RestoreOptions TRIPLED = RestoreOptions.everything().withReplicas(3);

  private static LocalCluster target;
  private static Lockstep targetClient;

  @BeforeAll
  static void startTarget() {
    // With so short a Raft log, a replica that was down must fetch ranges.
    target = new LocalCluster(3, LocalCluster.tuning(MIB, MIB), name -> Platform.REAL).startAll();
    targetClient = connect(target);
  }

  @AfterAll
  static void stopTarget() throws IOException {
    targetClient.close();
    target.close();
  }

  @Test
  void aCompactedTopicComesBackWithItsGapsAndGoesOnWorking() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source);
    topic.log().produce(topic.batch(PlainCalls.record("keyless"), keyed("tea", "1")).build());
    topic.alter("cleanup.policy", "compact");
    topic
        .log()
        .produce(topic.batch(keyed("milk", "1"), keyed("tea", "2"), keyed("jam", "1")).build());
    topic.put("tea", "3");
    topic.put("egg", "1");
    topic.put("egg", null);
    topic.compact();
    topic.put("jam", "2");
    backUp(topic, IGNORED);

    KeyedTopic restored = restore(topic, IGNORED);

    assertThat(restored.records("")).isEqualTo(topic.records(""));
    restored.awaitOnEveryReplica(
        List.of("0 =keyless", "2 milk=1", "4 jam=1", "5 tea=3", "7 egg", "8 jam=2"));
    assertThat(restored.get("tea")).isPresent().isEqualTo(topic.get("tea"));
    assertThat(restored.get("egg")).isEmpty();
    assertThat(refusalOf(() -> putIfAt(restored, "tea", 3)).getReason())
        .isEqualTo(REASON_CONDITION_FAILED);
    assertThat(putIfAt(restored, "tea", 5)).isEqualTo(9);

    restored.alter("delete.retention.ms", "0");
    restored.compact();
    restored.compact();
    restored.awaitOnEveryReplica(List.of("0 =keyless", "2 milk=1", "8 jam=2", "9 tea=new"));
    assertIntact(restored);
  }

  @Test
  void aTopicTrimmedWithinABatchKeepsEveryFieldAndStillExpires() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source);
    Record empties =
        keyed("", "").toBuilder()
            .setTimestampMs(0)
            .addHeaders(Header.newBuilder().setKey("h"))
            .addHeaders(Header.newBuilder().setKey("h").setValue(ByteString.EMPTY))
            .build();
    topic.put("gone", "1");
    topic
        .log()
        .produce(topic.batch(keyed("cut", "1"), empties, Record.getDefaultInstance()).build());
    topic.trim(2);
    long stampMs = topic.records("").get(1).getTimestampMs();
    assertThat(backUp(topic, IGNORED).records()).isEqualTo(2);

    KeyedTopic restored = restore(topic, IGNORED);

    assertThat(restored.records("")).hasSize(2).isEqualTo(topic.records(""));
    assertThat(offsetAt(restored, stampMs)).isEqualTo(3);
    assertThat(offsetAt(restored, stampMs + 1)).isEqualTo(4);
    assertIntact(restored);
    restored.alter("retention.ms", "0");
    eventually().until(() -> restored.status().getStartOffset() == 4);
  }

  @Test
  void aBackupUnderALiveWriterHasEveryPartitionUpToSomeMomentDuringIt() throws IOException {
    Map<String, String> settings = Map.of("retention.bytes", "123456789");
    sourceClient
        .admin()
        .createTopic(NewTopic.named("live").withPartitions(3).withSettings(settings));
    source.createTopic("unused", 2, 1);
    var stop = new AtomicBoolean();
    var acknowledged = new AtomicLong();
    var writer = CompletableFuture.runAsync(() -> writeUntil(stop, acknowledged));
    long before = eventually().until(acknowledged::get, count -> count >= 500);
    BackupProgress slowerThanTheWriter =
        (stage, done, total) -> {
          if (stage == BackupProgress.Stage.COPYING) {
            long seen = acknowledged.get();
            eventually().until(() -> acknowledged.get() > seen + 50);
          }
        };
    BackupContents contents;
    try {
      contents =
          sourceClient.backups().write(file(), Set.of("live", "unused"), slowerThanTheWriter);
    } finally {
      stop.set(true);
    }
    writer.join();

    targetClient.backups().restore(file(), TRIPLED, IGNORED);

    assertThat(contents.records()).isBetween(before, acknowledged.get() - 1);
    for (BackupContents.Partition partition : contents.topics().get(0).partitions()) {
      int number = partition.partition();
      assertThat(PlainCalls.readAll(target.log("n1"), "live", number, ""))
          .isEqualTo(
              PlainCalls.readAll(source.log("n1"), "live", number, "")
                  .subList(0, (int) partition.endOffset()));
    }
    Topic live = targetClient.admin().describeTopic("live").topic();
    assertThat(live.settings()).containsAllEntriesOf(settings);
    assertThat(live.replicas()).isEqualTo(3);
    assertThat(target.describe("unused")).hasSize(2);
  }

  @Test
  void anInterruptedRestoreShutsWritersOutAndFinishesOnceThroughAFailover() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source, "cleanup.policy", "compact,delete");
    topic.log().produce(topic.batch(keyed("cut", "1"), keyed("kept", "1")).build());
    topic.trim(1);
    fill(topic, 28);
    topic.put("filler-20", "overwritten");
    topic.compact();
    backUp(topic, IGNORED);
    var restored = new KeyedTopic(target, topic.name());

    assertThatThrownBy(() -> restore(topic, Moment.failing(RESTORING, 2 * MIB)))
        .hasMessage("cut off");
    assertThat(refusalOf(() -> restored.records("")).getReason())
        .isEqualTo(REASON_RESTORE_UNFINISHED);
    assertThat(refusalOf(() -> restored.put("early", "1")).getReason())
        .isEqualTo(REASON_RESTORE_UNFINISHED);
    assertThatThrownBy(
            () ->
                targetClient
                    .backups()
                    .write(directory.resolve("half"), Set.of(topic.name()), IGNORED))
        .hasMessageContaining("unfinished");

    String leader = restored.leader();
    restore(topic, new Moment(RESTORING, 3 * MIB, () -> target.stop(leader)));
    // A node purges its logs as it stops.
    target.stopAll();
    target.startAll().awaitInSync(topic.name());

    assertThat(restored.records(leader).equals(topic.records(""))).as("the records").isTrue();
    assertIntact(restored);
    assertThat(restored.put("later", "1")).isEqualTo(31);
    restore(topic, IGNORED);
    assertThat(restored.records("")).hasSize(30);
  }

  @Test
  void theLargestRecordComesBackOnceCompactionHasUnpackedIt() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source, "cleanup.policy", "compact");
    Record.Builder largest = keyed("large", "x".repeat(Limits.MAX_RECORD_BYTES - 12)).toBuilder();
    assertThat(largest.build().getSerializedSize()).isEqualTo(Limits.MAX_RECORD_BYTES);
    var records = RecordList.newBuilder().addRecords(keyed("tea", "1")).addRecords(largest);
    topic
        .log()
        .produce(
            topic
                .batch()
                .setPartition(0)
                .setEncoded(Batches.encode(records.build().toByteString(), 2, COMPRESSION_ZSTD))
                .build());
    topic.put("tea", "2");
    topic.compact();
    assertThat(backUp(topic, IGNORED).bytes()).isGreaterThan(Limits.MAX_RECORD_BYTES);

    assertThat(restore(topic, IGNORED).records("").equals(topic.records(""))).isTrue();
  }

  @Test
  void aBadFileOrATopicInTheWayChangesNothing() throws IOException {
    source.createTopic("free", 1, 1);
    source.createTopic("taken", 1, 1);
    new KeyedTopic(source, "taken").put("theirs", "1");
    Set<String> both = Set.of("free", "taken");
    sourceClient.backups().write(file(), both, IGNORED);
    byte[] whole = Files.readAllBytes(file());
    var cut = Files.write(directory.resolve("cut"), Arrays.copyOf(whole, whole.length - 1));
    assertThatThrownBy(() -> targetClient.backups().restore(cut, TRIPLED, IGNORED))
        .isInstanceOf(BadBackupException.class);

    var taken = new KeyedTopic(target, "taken");
    target.createTopic("taken", 1, 3);
    taken.alter("retention.ms", "60000");
    assertRefused(TRIPLED, "\"retention.ms\"");
    taken.put("ours", "1");
    assertRefused(TRIPLED, "records of its own");
    assertRefused(TRIPLED.withTopics(Set.of("other")), "\"other\" is not in the backup");
    assertRefused(TRIPLED.withNewNames(Map.of("taken", "free")), "Two topics");
    assertThat(taken.lines("")).containsExactly("0 ours=1");
    assertThat(targetClient.admin().listTopics()).map(Topic::name).doesNotContain("free");

    RestoreOptions beside =
        TRIPLED.withTopics(Set.of("taken")).withNewNames(Map.of("taken", "beside"));
    target.createTopic("beside", 1, 3);
    targetClient.backups().restore(file(), beside, IGNORED);
    assertThat(new KeyedTopic(target, "beside").lines("")).containsExactly("0 theirs=1");
    Files.delete(file());
    sourceClient.backups().write(file(), both, IGNORED);
    assertRefused(beside, "another backup");
  }

  private void assertRefused(RestoreOptions options, String cause) {
    assertThatThrownBy(() -> targetClient.backups().restore(file(), options, IGNORED))
        .hasMessageContaining(cause);
  }

  private KeyedTopic restore(KeyedTopic topic, BackupProgress progress) throws IOException {
    targetClient.backups().restore(file(), TRIPLED, progress);
    return new KeyedTopic(target, topic.name());
  }

  private static void writeUntil(AtomicBoolean stop, AtomicLong acknowledged) {
    try (Producer producer = sourceClient.producer().compression(Compression.LZ4).build()) {
      for (int i = 1; !stop.get(); i++) {
        byte[] key = ("key-" + i).getBytes(UTF_8);
        var sent = producer.send(ProducerRecord.of("live", key, new byte[100]));
        if (i % 50 == 0) {
          producer.flush();
          sent.join();
          acknowledged.set(i);
        }
      }
    }
  }

  private static long putIfAt(KeyedTopic topic, String key, long offset) {
    ProduceRequest.Builder request =
        topic.batch(keyed(key, "new")).setCondition(Condition.newBuilder().setKeyOffset(offset));
    return topic.log().produce(request.build()).getBaseOffset();
  }

  private static long offsetAt(KeyedTopic topic, long timestampMs) {
    var request =
        GetOffsetRequest.newBuilder()
            .setTopic(topic.name())
            .setKind(OffsetKind.OFFSET_KIND_TIME)
            .setTimestampMs(timestampMs);
    return topic.log().getOffset(request.build()).getOffset();
  }

  private static void assertIntact(KeyedTopic topic) {
    target.awaitInSync(topic.name());
    assertThat(topic.verify().values())
        .hasSize(3)
        .allMatch(
            (ReplicaCheck check) -> check.getFinding() == FINDING_SOUND && !check.hasLastRepair());
  }
}
