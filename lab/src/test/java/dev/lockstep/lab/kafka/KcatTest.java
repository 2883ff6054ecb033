package dev.lockstep.lab.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** kcat, which is built on librdkafka, with its default settings. */
class KcatTest extends OnThreeNodes {
  /** Long enough to be worth compressing. */
  private static final List<String> LINES =
      IntStream.range(0, 20).mapToObj(i -> i + "-".repeat(200)).toList();

  @TempDir Path scratch;

  @BeforeEach
  void needKcat() {
    assumeTrue(
        Splitter.on(File.pathSeparator)
            .splitToStream(System.getenv("PATH"))
            .anyMatch(directory -> Files.isExecutable(Path.of(directory, "kcat"))),
        "kcat is not installed");
  }

  /** librdkafka silently stops compressing if it misses certain versions of certain requests. */
  @ParameterizedTest
  @ValueSource(strings = {"none", "gzip", "snappy", "lz4", "zstd"})
  void itsBatchesAreStoredAndReadInEachCodec(String codec) throws Exception {
    createTopics(1, codec);

    kcat(LINES, "-P", "-t", codec, "-X", "compression.codec=" + codec);

    assertThat(kcat(List.of(), "-C", "-t", codec, "-e")).isEqualTo(LINES);
    assertThat(batchesOf(codec))
        .extracting(batch -> batch.compressionType().name)
        .containsOnly(codec);
  }

  @Test
  void aGroupResumesWhereItStoppedThoughANodeHasDied() throws Exception {
    createTopics(3, "orders");
    String[] consume = {"-G", "billing", "-X", "auto.offset.reset=earliest", "-e", "orders"};
    kcat(LINES, "-P", "-t", "orders");
    assertThat(kcat(List.of(), consume)).containsExactlyInAnyOrderElementsOf(LINES);

    try (Admin admin = admin()) {
      var coordinator =
          admin.describeConsumerGroups(List.of("billing")).all().get().get("billing").coordinator();
      nodes.stop(HostAndPort.fromParts(coordinator.host(), coordinator.port()));
      kcat(List.of("later"), "-P", "-t", "orders");

      assertThat(kcat(List.of(), consume)).containsExactly("later");
    } finally {
      nodes.startAll();
    }
  }

  @Test
  void itFindsTheEndOfALogThatEndsInAGap() throws Exception {
    createTopics(1, "gap");
    kcat(List.of("kept"), "-P", "-t", "gap");
    Map<String, Object> settings =
        Map.of("bootstrap.servers", nodes.bootstrapServers(), "transactional.id", "aborting");
    try (var producer =
        new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      producer.initTransactions();
      producer.beginTransaction();
      producer.send(new ProducerRecord<>("gap", "aborted")).get();
      producer.abortTransaction();
    }

    assertThat(kcat(List.of(), "-C", "-t", "gap", "-e")).containsExactly("kept");
  }

  private static Iterable<? extends RecordBatch> batchesOf(String name) throws Exception {
    try (Admin admin = admin()) {
      TopicDescription topic = admin.describeTopics(List.of(name)).allTopicNames().get().get(name);
      var leader = topic.partitions().get(0).leader();
      try (var connection = new Connection(HostAndPort.fromParts(leader.host(), leader.port()))) {
        connection.send(
            new Topic(name, topic.topicId()).fetch(Topic.from(0, 0)),
            ApiKeys.FETCH.latestVersion());
        var fetched = (FetchResponse) connection.receive();
        return FetchResponse.recordsOrFail(fetched.data().responses().get(0).partitions().get(0))
            .batches();
      }
    }
  }

  private List<String> kcat(List<String> input, String... arguments) throws Exception {
    Path output = scratch.resolve("output");
    Path errors = scratch.resolve("errors");
    var command = new ArrayList<>(List.of("kcat", "-b", nodes.bootstrapServers()));
    command.addAll(List.of(arguments));
    Process process =
        new ProcessBuilder(command)
            .redirectInput(Files.write(scratch.resolve("input"), input).toFile())
            .redirectOutput(output.toFile())
            .redirectError(errors.toFile())
            .start();
    try {
      boolean ended = process.waitFor(Nodes.PATIENCE.toSeconds(), TimeUnit.SECONDS);
      assertThat(ended && process.exitValue() == 0)
          .as("%s succeeds. It said: %s", command, Files.readString(errors))
          .isTrue();
      return Files.readAllLines(output);
    } finally {
      process.destroyForcibly();
    }
  }
}
