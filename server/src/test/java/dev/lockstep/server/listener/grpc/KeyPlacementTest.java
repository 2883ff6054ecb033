package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_WRONG_CLEANUP_POLICY;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.KeyedTopic.keyed;
import static dev.lockstep.server.PlainCalls.record;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.OnThreeNodes;
import dev.lockstep.server.storage.journal.Journals;
import dev.lockstep.wire.KeyPartitioner;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A compacted topic keeps all records of a key in one partition. */
class KeyPlacementTest extends OnThreeNodes {
  private static final String POLICY = "cleanup.policy";

  /** Among two partitions, the one chooses 0 and the other 1. */
  private static final String STAYING = keyChoosing(0);

  private static final String MOVING = keyChoosing(1);

  @Test
  void aCompactedTopicThatHasHeldRecordsGetsNoPartitionsEvenOnceItIsEmpty() {
    KeyedTopic topic = KeyedTopic.create(cluster, POLICY, "compact,delete");
    topic.put(MOVING, "old");

    assertThat(refusalOf(() -> grow(topic)))
        .returns(REASON_WRONG_CLEANUP_POLICY, ErrorDetail::getReason)
        .extracting(ErrorDetail::getMessage)
        .asString()
        .contains("has held records", "Create a compacted topic with 2 partitions");
    topic.trim(1);
    assertThat(refusalOf(() -> grow(topic)).getReason()).isEqualTo(REASON_WRONG_CLEANUP_POLICY);
    assertThat(topic.put(MOVING, "new")).isEqualTo(1);
  }

  @Test
  void compactionCannotBeSwitchedOnWhileAMovedKeyIsStored() {
    KeyedTopic topic = KeyedTopic.create(cluster, POLICY, "compact");
    topic.put(STAYING, "old");
    topic.put(MOVING, "old");
    topic.alter(POLICY, "delete");
    grow(topic);

    assertThat(refusalOf(() -> topic.alter(POLICY, "compact")))
        .returns(REASON_WRONG_CLEANUP_POLICY, ErrorDetail::getReason)
        .extracting(ErrorDetail::getMessage)
        .asString()
        .contains("offset 1 of partition 0");
    eventually().ignoreExceptions().until(() -> produceToFirst(topic, MOVING) == 2);

    topic.trim(3);
    topic.alter(POLICY, "compact");
    assertThat(refusalOf(() -> produceToFirst(topic, MOVING)).getReason())
        .isEqualTo(REASON_INVALID_REQUEST);
  }

  @Test
  void aGrownTopicWhoseKeysAreAllInPlaceCanBeCompacted() {
    KeyedTopic topic = KeyedTopic.create(cluster);
    topic.log().produce(topic.batch(record("without a key")).build());
    topic.put(STAYING, "before");
    grow(topic);
    topic.put(MOVING, "after");

    topic.alter(POLICY, "compact");

    eventually()
        .ignoreExceptions()
        .until(() -> topic.get(STAYING).isPresent() && topic.get(MOVING).isPresent());
  }

  @Test
  void aMovedKeyIsFoundAfterARestoreWhichForgetsThatTheTopicHasGrown(@TempDir Path directory)
      throws IOException {
    KeyedTopic topic = KeyedTopic.create(cluster);
    topic.put(MOVING, "old");
    grow(topic);
    var restored = new KeyedTopic(cluster, "restored");
    try (Lockstep client =
        Lockstep.builder().servers(String.join(",", cluster.servers())).build()) {
      Path file = directory.resolve("backup");
      client.backups().write(file, Set.of(topic.name()), BackupProgress.IGNORED);
      RestoreOptions renamed =
          RestoreOptions.everything().withNewNames(Map.of(topic.name(), restored.name()));
      client.backups().restore(file, renamed, BackupProgress.IGNORED);
    }

    assertThat(refusalOf(() -> restored.alter(POLICY, "compact")).getMessage())
        .contains("offset 0 of partition 0");
  }

  @Test
  void aProducerWithOldRoutesCannotMisplaceAKey() {
    KeyedTopic topic = KeyedTopic.create(cluster, POLICY, "compact");
    grow(topic);

    assertThat(refusalOf(() -> produceToFirst(topic, MOVING)))
        .returns(REASON_INVALID_REQUEST, ErrorDetail::getReason)
        .returns(OUTCOME_NOT_WRITTEN, ErrorDetail::getOutcome);
    assertThat(produceToFirst(topic, STAYING)).isZero();
  }

  @Test
  void ofAFirstWriteAndAGrowthThatRaceOnlyOneSucceeds() {
    Random random = Journals.seededRandom();
    for (int round = 0; round < 10; round++) {
      KeyedTopic topic = KeyedTopic.create(cluster, POLICY, "compact");
      Executor delayed =
          CompletableFuture.delayedExecutor(random.nextInt(25), TimeUnit.MILLISECONDS);
      CompletableFuture<Boolean> written =
          CompletableFuture.supplyAsync(() -> produceToFirst(topic, MOVING), delayed)
              .handle((offset, refusal) -> refusal == null);
      boolean grown = catchThrowable(() -> grow(topic)) == null;

      assertThat(written.join()).as("written").isNotEqualTo(grown);
      eventually().ignoreExceptions().until(() -> produceToFirst(topic, STAYING) >= 0);
    }
  }

  private static long produceToFirst(KeyedTopic topic, String key) {
    return topic
        .log()
        .produce(topic.batch(keyed(key, "v")).setPartition(0).build())
        .getBaseOffset();
  }

  private static void grow(KeyedTopic topic) {
    topic
        .admin()
        .addPartitions(
            AddPartitionsRequest.newBuilder().setName(topic.name()).setPartitions(2).build());
  }

  private static String keyChoosing(int partition) {
    return IntStream.range(0, 100)
        .mapToObj(number -> "k" + number)
        .filter(key -> KeyPartitioner.partitionOf(UTF_8.encode(key), 2) == partition)
        .findFirst()
        .orElseThrow();
  }
}
