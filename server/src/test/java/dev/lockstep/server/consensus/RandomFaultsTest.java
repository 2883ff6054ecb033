package dev.lockstep.server.consensus;

import static dev.lockstep.client.errors.Outcome.NOT_WRITTEN;
import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.values;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.done;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.runtime.concurrent.Futures;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Random faults under load. {@code -Dseed=N -Dseeds=COUNT} repeats or widens a run. */
class RandomFaultsTest {
  private static final String TOPIC = "random";
  private static final int PARTITIONS = 4;
  private static final Duration LENGTH = Duration.ofSeconds(12);
  private static final int MAX_UNSETTLED = 400;

  private record Sent(int id, int partition, CompletableFuture<Acknowledgement> result) {}

  private final List<Sent> history = new ArrayList<>();
  private final AtomicInteger unsettled = new AtomicInteger();

  static LongStream seeds() {
    long first = Long.getLong("seed", new Random().nextInt(1 << 30));
    return LongStream.range(first, first + Long.getLong("seeds", 1));
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void everyReplicaHoldsWhatWasAcknowledgedAndNothingThatWasRefused(long seed) throws IOException {
    System.out.println("Seed " + seed);
    var random = new Random(seed);
    try (var network = new FaultyNetwork(LocalCluster.tuning(256 << 10, 512 << 10));
        Lockstep client = Lockstep.builder().servers(network.cluster.servers()).build()) {
      LocalCluster cluster = network.cluster;
      cluster.createTopic(TOPIC, PARTITIONS, 3);
      // Short enough that some writes are given up on.
      try (Producer producer = client.producer().deliveryTimeout(Duration.ofSeconds(2)).build()) {
        for (long end = System.nanoTime() + LENGTH.toNanos(); System.nanoTime() - end < 0; ) {
          Runnable undo = injectFault(network, random);
          sendFor(Duration.ofMillis(200 + random.nextInt(2000)), producer);
          undo.run();
          sendFor(Duration.ofMillis(1 + random.nextInt(500)), producer);
        }
      }
      cluster.startAll();
      for (int partition = 0; partition < PARTITIONS; partition++) {
        check(partition, agreedIds(cluster, partition));
      }
      long acknowledged =
          history.stream().filter(sent -> !sent.result().isCompletedExceptionally()).count();
      System.out.println("Acknowledged " + acknowledged + " of " + history.size());
      assertThat(acknowledged).isPositive();
    }
  }

  /** Returns what undoes it. */
  private static Runnable injectFault(FaultyNetwork network, Random random) {
    LocalCluster cluster = network.cluster;
    String node = cluster.names().get(random.nextInt(3));
    String other = cluster.namesExcept(node).get(random.nextInt(2));
    switch (random.nextInt(7)) {
      case 0 -> network.isolate(node);
      case 1 -> network.freeze(node, other);
      case 2 -> cluster.namesExcept(node).forEach(dialled -> network.cut(node, dialled));
      case 3 -> network.disk(node).hold();
      case 4 -> {
        network.isolate(node);
        network.cut(other, node);
        network.disk(other).hold();
      }
      case 5 -> {
        cluster.stop(node);
        return () -> cluster.start(node);
      }
      default -> {
        for (int partition = 0; partition < PARTITIONS; partition++) {
          var transfer =
              TransferLeaderRequest.newBuilder()
                  .setTopic(TOPIC)
                  .setPartition(partition)
                  .setTo(node);
          var unused =
              AdminGrpc.newFutureStub(cluster.channel(other)).transferLeader(transfer.build());
        }
      }
    }
    return network::repair;
  }

  private void sendFor(Duration length, Producer producer) {
    long end = System.nanoTime() + length.toNanos();
    eventually()
        .pollDelay(Duration.ZERO)
        .until(
            () -> {
              for (int i = 0; i < 12 && unsettled.get() < MAX_UNSETTLED; i++) {
                send(producer);
              }
              return System.nanoTime() - end > 0;
            });
  }

  private void send(Producer producer) {
    int id = history.size();
    int partition = id % PARTITIONS;
    byte[] value = (id + " ".repeat(id % 13 == 0 ? 20_000 : 50)).getBytes(StandardCharsets.UTF_8);
    unsettled.incrementAndGet();
    var result = producer.send(ProducerRecord.of(TOPIC, null, value).withPartition(partition));
    Futures.onDone(result, (acknowledgement, failure) -> unsettled.decrementAndGet());
    history.add(new Sent(id, partition, result));
  }

  /** The partition's records, once all its replicas hold the same and are level with a leader. */
  private static List<Integer> agreedIds(LocalCluster cluster, int partition) {
    return eventually()
        .ignoreExceptions()
        .until(
            () -> {
              cluster.awaitInSync(TOPIC);
              return cluster.names().stream()
                  .map(
                      node ->
                          values(readAll(cluster.log(node), TOPIC, partition, node)).stream()
                              .map(value -> Integer.valueOf(value.strip()))
                              .toList())
                  .distinct()
                  .toList();
            },
            copies -> copies.size() == 1)
        .get(0);
  }

  private void check(int partition, List<Integer> stored) {
    assertThat(stored).doesNotHaveDuplicates();
    Set<Integer> present = Set.copyOf(stored);
    long lastOffset = -1;
    for (Sent sent : history.stream().filter(s -> s.partition() == partition).toList()) {
      Throwable failure = done(sent.result().handle((acknowledgement, thrown) -> thrown));
      if (failure == null) {
        long offset = sent.result().join().offset();
        assertThat(offset)
            .as("the offset of record %s", sent.id())
            .isGreaterThan(lastOffset)
            .isLessThan(stored.size());
        assertThat(stored.get((int) offset)).as("the record at %s", offset).isEqualTo(sent.id());
        lastOffset = offset;
      } else if (((WriteException) Futures.cause(failure)).outcome() == NOT_WRITTEN) {
        assertThat(present.contains(sent.id()))
            .as("refused record %s is stored", sent.id())
            .isFalse();
      }
    }
  }
}
