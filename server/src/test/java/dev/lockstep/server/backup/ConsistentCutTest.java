package dev.lockstep.server.backup;

import static dev.lockstep.client.backup.BackupProgress.IGNORED;
import static dev.lockstep.client.backup.BackupProgress.Stage.COPYING;
import static dev.lockstep.server.KeyedTopic.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.OnThreeNodes;
import dev.lockstep.server.PlainCalls;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Backups of a cluster in use, restored beside their sources. */
class ConsistentCutTest extends OnThreeNodes {
  private static final String COPY = "-copy";
  private static final Duration POLL = Duration.ofMillis(20);

  @AutoClose private final Lockstep lockstep = OnSourceNode.connect(cluster);

  @AutoClose("shutdownNow")
  private final ExecutorService pool = Executors.newCachedThreadPool();

  private final AtomicBoolean stop = new AtomicBoolean();
  private final List<CompletableFuture<Void>> writers = new ArrayList<>();

  @TempDir Path directory;

  @AfterEach
  void stopWriters() {
    stop.set(true);
    writers.forEach(CompletableFuture::join);
  }

  @Test
  void aChainOfJobsThatNeverStopsIsCutBetweenCauseAndEffectAndResumesExactly() throws IOException {
    String first = newTopic(2);
    String second = newTopic(2);
    String third = newTopic(1);
    var written = new AtomicInteger();
    inBackground(() -> writeInTurn(first, written));
    inBackground(() -> relay(first, second, 2, stop::get));
    inBackground(() -> relay(second, third, 1, stop::get));
    eventually().until(() -> !values(third, 1).isEmpty());

    for (int cuts = 0; cuts < 8; cuts++) {
      int acknowledged = written.get();
      var cut = new PlainCut(cluster, first, second, third);

      List<String> inputs = cut.values(first);
      assertThat(inputs).hasSizeGreaterThanOrEqualTo(acknowledged);
      assertThat(inputs)
          .as("a writer that waits for each record leaves no hole")
          .containsExactlyInAnyOrderElementsOf(
              IntStream.range(0, inputs.size()).mapToObj(String::valueOf).toList());
      assertThat(twice(cut.readBy(first, first)))
          .containsExactlyInAnyOrderElementsOf(cut.values(second));
      assertThat(cut.readBy(second, second)).containsExactlyInAnyOrderElementsOf(cut.values(third));
      cut.release();
    }
    backUp(IGNORED, first, second, third);
    restore(first, second, third);

    stopWriters();
    List<String> wanted = twice(values(first + COPY, 2));
    long deadline = System.nanoTime() + LocalCluster.PATIENCE.toNanos();
    relay(
        first,
        first + COPY,
        second + COPY,
        2,
        () -> values(second + COPY, 2).size() >= wanted.size() || System.nanoTime() > deadline);
    assertThat(values(second + COPY, 2)).containsExactlyInAnyOrderElementsOf(wanted);
  }

  @Test
  void aTransactionThatIsOpenAtTheCutDelaysNothingAndIsLeftOutThoughItCommits() throws IOException {
    String topic = newTopic(2);
    try (TransactionalProducer slow = lockstep.producer().buildTransactional("slow");
        TransactionalProducer quick = lockstep.producer().buildTransactional("quick")) {
      slow.begin();
      sendToEach(slow, topic, 2, "slow").forEach(CompletableFuture::join);
      quick.begin();
      sendToEach(quick, topic, 2, "aborted").forEach(CompletableFuture::join);
      quick.abort();
      quick.begin();
      sendToEach(quick, topic, 2, "quick");
      quick.commit();

      backUp(new Moment(COPYING, 0, slow::commit), topic);
    }
    restore(topic);

    assertThat(values(topic, 2)).containsExactly("slow", "quick", "slow", "quick");
    assertThat(values(topic + COPY, 2)).containsExactly("quick", "quick");
  }

  @Test
  void theCutOutlivesItsLeaderAndTheNextLeadersCompaction() throws IOException {
    KeyedTopic topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    OnSourceNode.fill(topic, 5);
    topic.put("tea", "3");
    Runnable failOver =
        () -> {
          String leader = topic.leader();
          cluster.stop(leader);
          cluster.startAll().awaitInSync(topic.name());
          topic.moveLeaderTo(cluster.namesExcept(leader).get(0));
          topic.put("tea", "4");
          topic.compact();
        };

    backUp(new Moment(COPYING, 0, failOver), topic.name());
    restore(topic.name());

    assertThat(
            new KeyedTopic(cluster, topic.name() + COPY)
                .get("tea")
                .orElseThrow()
                .getValue()
                .toStringUtf8())
        .isEqualTo("3");
  }

  private void inBackground(Runnable writer) {
    writers.add(CompletableFuture.runAsync(writer, pool));
  }

  /**
   * Plain records, each in the other partition than the last, and sent once that is acknowledged.
   */
  private void writeInTurn(String topic, AtomicInteger written) {
    try (Producer producer = lockstep.producer().build()) {
      for (int n = 0; !stop.get(); written.set(++n)) {
        producer.send(record(topic, n % 2, String.valueOf(n))).join();
      }
    }
  }

  private void relay(String from, String to, int partitions, BooleanSupplier done) {
    relay(from, from, to, partitions, done);
  }

  /** An exactly-once job that copies each record to every partition of another topic. */
  private void relay(String group, String from, String to, int partitions, BooleanSupplier done) {
    try (GroupConsumer member =
            lockstep
                .consumer()
                .commitManually()
                .sessionTimeout(LocalCluster.PATIENCE)
                .buildInGroup(group);
        TransactionalProducer producer = lockstep.producer().buildTransactional(group)) {
      member.subscribe(List.of(from));
      while (!done.getAsBoolean()) {
        List<ConsumerRecord> records = member.poll(POLL);
        if (!records.isEmpty()) {
          producer.begin();
          records.forEach(
              each -> sendToEach(producer, to, partitions, new String(each.value(), UTF_8)));
          producer.addOffsets(member.offsets());
          producer.commit();
        }
      }
    }
  }

  private static List<CompletableFuture<Acknowledgement>> sendToEach(
      TransactionalProducer producer, String topic, int partitions, String value) {
    return IntStream.range(0, partitions)
        .mapToObj(n -> producer.send(record(topic, n, value)))
        .toList();
  }

  private static ProducerRecord record(String topic, int partition, String value) {
    return ProducerRecord.of(topic, null, value.getBytes(UTF_8)).withPartition(partition);
  }

  private void backUp(BackupProgress progress, String... topics) throws IOException {
    lockstep.backups().write(directory.resolve("backup"), Set.of(topics), progress);
  }

  private void restore(String... topics) throws IOException {
    RestoreOptions beside =
        RestoreOptions.everything().withNewNames(Maps.toMap(List.of(topics), name -> name + COPY));
    lockstep.backups().restore(directory.resolve("backup"), beside, IGNORED);
  }

  private static List<String> twice(List<String> values) {
    return Stream.concat(values.stream(), values.stream()).toList();
  }

  private static List<String> values(String topic, int partitions) {
    return PlainCalls.values(
        IntStream.range(0, partitions).boxed().flatMap(n -> recordsOf(topic, n).stream()).toList());
  }

  private static List<Record> recordsOf(String topic, int partition) {
    return PlainCalls.readAll(cluster.log("n1"), topic, partition, "");
  }
}
