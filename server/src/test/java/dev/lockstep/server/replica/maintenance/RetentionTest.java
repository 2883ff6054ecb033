package dev.lockstep.server.replica.maintenance;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_OFFSET_OUT_OF_RANGE;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.KeyedTopic.keyed;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.server.node.Platform;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class RetentionTest {
  private static LocalCluster cluster;

  @BeforeAll
  static void start() {
    cluster =
        new LocalCluster(3, LocalCluster.tuning(1 << 20, 1 << 20), name -> Platform.REAL)
            .startAll();
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
  }

  @Test
  void ageCountsFromTheAppendAndDoesNotWaitForAnAbsentReplica() {
    var topic =
        KeyedTopic.create(cluster, "cleanup.policy", "compact,delete", "retention.ms", "3600000");
    for (long timestampMs : new long[] {0, Long.MAX_VALUE}) {
      topic
          .log()
          .produce(
              topic.batch(keyed("K", "V").toBuilder().setTimestampMs(timestampMs).build()).build());
    }
    eventually().during(Duration.ofMillis(1200)).until(() -> topic.records("").size() == 2);
    cluster.stop(topic.follower());

    eventually().ignoreExceptions().untilAsserted(() -> topic.alter("retention.ms", "1"));

    eventually().until(() -> topic.status().getStartOffset() == 2);
    assertThat(topic.get("K")).isEmpty();
    cluster.startAll();
    topic.awaitOnEveryReplica(List.of());
  }

  @Test
  void sizeKeepsTheNewestBatchesAndGivesTheJournalBack() {
    var topic = KeyedTopic.create(cluster, "retention.bytes", "250000");
    for (int i = 0; i < 100; i++) {
      topic.put("k", "x".repeat(100_000));
    }

    eventually().until(() -> topic.status().getStartOffset() == 97);

    File journal = cluster.config("n1").dataDirectory().resolve("journal").toFile();
    eventually()
        .until(() -> Stream.of(journal.listFiles()).mapToLong(File::length).sum() < 1_000_000);
    eventually().until(() -> topic.records("n1").size() == 3);
  }

  @Test
  void trimmingMayCutABatchButNotPassTheEndOrGoBack() {
    var topic = KeyedTopic.create(cluster);
    topic.log().produce(topic.batch(keyed("k", "a"), keyed("k", "b"), keyed("k", "c")).build());

    assertThat(topic.trim(2)).isEqualTo(2);
    assertThat(topic.trim(1)).isEqualTo(2);

    topic.awaitOnEveryReplica(List.of("2 k=c"));
    ErrorDetail beyond = PlainCalls.refusalOf(() -> topic.trim(4));
    assertThat(beyond.getReason()).isEqualTo(REASON_OFFSET_OUT_OF_RANGE);
    assertThat(beyond.getEndOffset()).isEqualTo(3);
    assertThat(PlainCalls.refusalOf(() -> topic.trim(-1)).getReason())
        .isEqualTo(REASON_INVALID_REQUEST);
    assertThat(
            PlainCalls.refusalOf(
                    () -> topic.log().fetch(PlainCalls.fetch(topic.name(), 0, 1).build()))
                .getStartOffset())
        .isEqualTo(2);
  }
}
