package dev.lockstep.lab.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.net.HostAndPort;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.tests.SmokeTestClient;
import org.apache.kafka.streams.tests.SmokeTestDriver;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Kafka Streams' own smoke test, which checks a dozen aggregations of what it has written. */
class StreamsTest extends OnThreeNodes {
  private static final int KEYS = 10;
  private static final int RECORDS_PER_KEY = 500;
  private static final Duration WRITING = Duration.ofSeconds(30);
  private static final int RECORDS_BETWEEN_STEPS = 200;

  @Test
  @Timeout(value = 6, unit = TimeUnit.MINUTES)
  void everyRecordCountsOnceWhileEachNodeInTurnStopsAndStarts(@TempDir Path state)
      throws Exception {
    createTopics(3, SmokeTestDriver.topics());
    var settings = new Properties();
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, nodes.bootstrapServers());
    settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
    settings.put(StreamsConfig.STATE_DIR_CONFIG, state.toString());
    settings.put(StreamsConfig.NUM_STREAM_THREADS_CONFIG, 2);
    var client = new SmokeTestClient("smoke");
    client.start(settings);
    try (Admin admin = admin()) {
      var written =
          CompletableFuture.supplyAsync(
              () ->
                  SmokeTestDriver.generate(
                      nodes.bootstrapServers(), KEYS, RECORDS_PER_KEY, WRITING),
              task -> new Thread(task, "driver").start());
      for (HostAndPort node : nodes.addresses()) {
        awaitProgress(client, admin);
        nodes.stop(node);
        awaitProgress(client, admin);
        nodes.startAll();
      }

      var verdict =
          SmokeTestDriver.verify(
              nodes.bootstrapServers(), written.get(), RECORDS_PER_KEY, /* eosEnabled= */ true);

      assertThat(verdict.passed()).as(verdict.result()).isTrue();
      assertThat(client.error()).as("Streams has failed").isFalse();
    } finally {
      client.close();
    }
  }

  /** On a slow machine the input may run out before the last node has had its turn. */
  private static void awaitProgress(SmokeTestClient client, Admin admin) throws Exception {
    long wanted = Math.min(committed(admin) + RECORDS_BETWEEN_STEPS, KEYS * RECORDS_PER_KEY);
    await()
        .atMost(Nodes.PATIENCE)
        .dontCatchUncaughtExceptions()
        .failFast(client::error)
        .until(() -> committed(admin) >= wanted);
  }

  /** The records of the input that Streams' transactions have committed. */
  private static long committed(Admin admin) throws Exception {
    return admin
        .listConsumerGroupOffsets("SmokeTest")
        .partitionsToOffsetAndMetadata()
        .get()
        .entrySet()
        .stream()
        .filter(offset -> offset.getKey().topic().equals("data"))
        .mapToLong(offset -> offset.getValue().offset())
        .sum();
  }
}
