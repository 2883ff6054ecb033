package dev.lockstep.server.replica.maintenance;

import static dev.lockstep.api.v1.Finding.FINDING_SOUND;
import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_KEY_REQUIRED;
import static dev.lockstep.api.v1.Reason.REASON_RESYNC_REQUIRED;
import static dev.lockstep.api.v1.Reason.REASON_WRONG_CLEANUP_POLICY;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.KeyedTopic.keyed;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static io.grpc.Status.Code.FAILED_PRECONDITION;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.ListenableFuture;
import dev.lockstep.api.v1.CompactionStatus;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.ReplicaCheck;
import dev.lockstep.api.v1.TroubledPartition;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.OnThreeNodes;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.server.storage.journal.Journals;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CompactionTest extends OnThreeNodes {
  private static final String POLICY = "cleanup.policy";

  @Test
  void anAbsentFollowerHoldsCompactionButNotWritesAndIsNamed() {
    var topic = KeyedTopic.create(cluster, POLICY, "compact", "delete.retention.ms", "0");
    topic.put("K", "V");
    cluster.awaitInSync(topic.name());
    String away = topic.follower();
    cluster.stop(away);
    topic.put("K", null);

    long ticket = topic.requestRound();
    topic.put("L", "W");

    eventually()
        .during(Duration.ofMillis(1500))
        .until(() -> topic.lines("").equals(List.of("0 K=V", "1 K", "2 L=W")));
    CompactionStatus held = topic.status().getCompaction();
    assertThat(held.getBlockedByList()).containsExactly(away);
    assertThat(held.getBytesHeld()).isPositive();
    assertThat(held.getBlockedSinceMs()).isLessThanOrEqualTo(System.currentTimeMillis() - 1000);
    assertThat(
            topic
                .admin()
                .describeCluster(DescribeClusterRequest.getDefaultInstance())
                .getTroubledList())
        .extracting(TroubledPartition::getTopic)
        .containsExactly(topic.name());

    cluster.startAll();
    topic.moveLeaderTo(away);

    topic.awaitOnEveryReplica(List.of("2 L=W"));
    assertThat(topic.status().getCompaction().getCompletedTicket()).isGreaterThanOrEqualTo(ticket);
    assertThat(topic.status().getCompaction().getBlockedByList()).isEmpty();
  }

  @Test
  void aRoundStartsByItselfOnTheAmountOfNewDataAndGivesTheDiskBack() {
    var topic = KeyedTopic.create(cluster, POLICY, "compact", "min.compaction.lag.ms", "3600000");
    Path state = cluster.config("n1").dataDirectory().resolve("state");
    Random random = Journals.seededRandom();
    var log = LogGrpc.newFutureStub(cluster.channel(topic.leader()));
    for (int window = 0; window < 20; window++) {
      var writes = new ArrayList<ListenableFuture<?>>();
      for (int i = 0; i < 50; i++) {
        Record.Builder record = keyed("k" + i % 10, "").toBuilder();
        writes.add(
            log.produce(
                topic
                    .batch(record.setValue(Journals.randomBytes(random, 12_000)).build())
                    .build()));
      }
      assertThat(Futures.allAsList(writes)).succeedsWithin(PATIENCE);
    }
    assertThat(topic.records("")).hasSize(1000);
    assertThat(tableBytes(state)).isGreaterThan(4_000_000);

    topic.alter("min.compaction.lag.ms", "0");

    eventually().until(() -> topic.records("n1").size() == 10);
    eventually().until(() -> tableBytes(state) < 1_000_000);
  }

  @Test
  void aRoundStartsByItselfAfterTheLongestLagWhateverTheTimestamps() {
    var topic = KeyedTopic.create(cluster, POLICY, "compact", "max.compaction.lag.ms", "300");
    for (String value : List.of("old", "new")) {
      Record future = keyed("K", value).toBuilder().setTimestampMs(Long.MAX_VALUE).build();
      topic.log().produce(topic.batch(future).build());
    }

    topic.awaitOnEveryReplica(List.of("1 K=new"));
  }

  @Test
  void aRoundGoesOnUnderNewLeadersAndThroughARestart() {
    var topic = KeyedTopic.create(cluster, POLICY, "compact", "min.compaction.lag.ms", "3600000");
    String value = "v".repeat(2000);
    for (int i = 0; i < 60; i++) {
      Record[] records =
          IntStream.range(0, 200).mapToObj(k -> keyed("k" + k, value)).toArray(Record[]::new);
      topic.log().produce(topic.batch(records).build());
    }
    topic.alter("min.compaction.lag.ms", "0");
    await()
        .atMost(PATIENCE)
        .pollInterval(Duration.ofMillis(1))
        .until(() -> topic.status().getBytes() < 23_000_000);

    String first = topic.leader();
    cluster.stop(first);
    eventually().until(() -> topic.status().getCompaction().getCleanedOffset() == 12_000);
    cluster.startAll();

    topic.awaitOnEveryReplica(
        IntStream.range(0, 200).mapToObj(k -> (11_800 + k) + " k" + k + "=" + value).toList());
    assertThat(topic.verify().values())
        .extracting(ReplicaCheck::getFinding)
        .containsOnly(FINDING_SOUND);
  }

  @Test
  void aLookUpAndARoundRightAfterABurstSeeAllOfIt() {
    var topic = KeyedTopic.create(cluster, POLICY, "compact", "min.compaction.lag.ms", "3600000");
    Record[] records =
        IntStream.range(0, 20_000).mapToObj(i -> keyed("k" + i % 5000, "")).toArray(Record[]::new);
    for (int i = 0; i < 10; i++) {
      topic.log().produce(topic.batch(records).build());
    }

    assertThat(topic.get("k7").orElseThrow().getOffset()).isEqualTo(195_007);

    topic.alter("min.compaction.lag.ms", "0");
    topic.compact();
    topic.awaitOnEveryReplica(
        IntStream.range(0, 5000).mapToObj(k -> (195_000 + k) + " k" + k + "=").toList());
  }

  @Test
  void aReaderThatMissedADeleteIsToldAndAFreshOneIsNot() {
    var topic = KeyedTopic.create(cluster, POLICY, "compact", "delete.retention.ms", "0");
    topic.put("K", "V");
    Position.Builder slow = Position.newBuilder().setTopic(topic.name());
    FetchResponse first = fetch(topic, slow);
    slow.setOffset(first.getNextOffset()).setCursor(first.getCursor());
    topic.put("L", "W");
    topic.put("K", null);

    topic.compact();
    topic.awaitOnEveryReplica(List.of("1 L=W"));

    assertRefused(FAILED_PRECONDITION, REASON_RESYNC_REQUIRED, () -> fetch(topic, slow));
    FetchResponse unchecked = fetch(topic, slow.clone().clearCursor());
    assertThat(unchecked.hasCursor()).isTrue();
    assertThat(unchecked.getNextOffset()).as("past the gap that ends the log").isEqualTo(3);
    slow.getCursorBuilder().setCleanedOffset(99);
    assertRefused(INVALID_ARGUMENT, REASON_INVALID_REQUEST, () -> fetch(topic, slow));
  }

  @Test
  void aTopicThatBecomesCompactedKeepsItsRecordsWithoutKeys() {
    var topic = KeyedTopic.create(cluster);
    topic.put("K", "old");
    topic.log().produce(PlainCalls.batch(topic.name(), "keyless").build());
    topic.put("K", "new");
    assertRefused(FAILED_PRECONDITION, REASON_WRONG_CLEANUP_POLICY, () -> topic.get("K"));
    assertRefused(FAILED_PRECONDITION, REASON_WRONG_CLEANUP_POLICY, topic::requestRound);

    topic.alter(POLICY, "compact");

    assertThat(topic.get("K").orElseThrow().getOffset()).isEqualTo(2);
    ErrorDetail refusal =
        assertRefused(
            INVALID_ARGUMENT,
            REASON_KEY_REQUIRED,
            () -> topic.log().produce(PlainCalls.batch(topic.name(), "keyless").build()));
    assertThat(refusal.getOutcome()).isEqualTo(OUTCOME_NOT_WRITTEN);
    assertRefused(FAILED_PRECONDITION, REASON_WRONG_CLEANUP_POLICY, () -> topic.trim(1));
    topic.compact();
    topic.awaitOnEveryReplica(List.of("1 =keyless", "2 K=new"));
  }

  private static FetchResponse fetch(KeyedTopic topic, Position.Builder position) {
    return topic.log().fetch(FetchRequest.newBuilder().setPosition(position).build());
  }

  private static long tableBytes(Path state) {
    return Stream.of(state.toFile().listFiles())
        .filter(file -> file.getName().endsWith(".sst"))
        .mapToLong(File::length)
        .sum();
  }
}
