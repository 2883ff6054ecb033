package dev.lockstep.client;

import static dev.lockstep.client.Orders.ORDERS;
import static dev.lockstep.client.Orders.order;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Producer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Random faults against the producer's promises. Run more seeds with -Dseeds=N. */
@Timeout(120)
class ProducerFaultsTest {
  private static final int PARTITIONS = 4;
  private static final int RECORDS = 3000;
  private static final List<WriteFault> FAULTS =
      List.of(
          WriteFault.OVERLOAD,
          WriteFault.REJECT,
          WriteFault.STORE_AND_REPORT_UNKNOWN,
          WriteFault.DROP_AND_REPORT_UNKNOWN,
          WriteFault.LAND_LATE,
          WriteFault.LAND_LATE,
          WriteFault.STORE_AND_HANG_UP,
          WriteFault.HOLD);

  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();

  static LongStream seeds() {
    return LongStream.rangeClosed(1, Long.getLong("seeds", 6));
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void recordsAreStoredOnceInOrderAndFailuresAreHonest(long seed) {
    System.out.println("Seed " + seed);
    var random = new Random(seed);
    cluster.ensureTopic(ORDERS, PARTITIONS + 1);
    Lockstep client = cluster.connect();
    // The short timeout makes batches expire in the middle of their retries.
    Producer producer =
        client
            .producer()
            .maxBatchBytes(40)
            .bufferBytes(16 << 10)
            .deliveryTimeout(Duration.ofMillis(50 + random.nextInt(200)))
            .build();
    // An extra partition absorbs the slow start, which could otherwise use up the whole run.
    awaitOneWrite(producer, PARTITIONS);
    double faultRate = 0.02 + random.nextDouble() * 0.2;
    cluster.script(request -> nextFault(random, faultRate));

    var sent = new ArrayList<CompletableFuture<Acknowledgement>>();
    for (int i = 0; i < RECORDS; i++) {
      sent.add(producer.send(order(Integer.toString(i)).withPartition(i % PARTITIONS)));
    }
    producer.flush();
    cluster.script();
    cluster.landLateWrites();

    assertThat(sent).allMatch(CompletableFuture::isDone);
    assertThat(sent).anyMatch(CompletableFuture::isCompletedExceptionally);
    assertThat(sent).anyMatch(future -> !future.isCompletedExceptionally());
    for (int partition = 0; partition < PARTITIONS; partition++) {
      check(partition, sent);
      awaitOneWrite(producer, partition);
    }
  }

  private WriteFault nextFault(Random random, double faultRate) {
    int partition = random.nextInt(PARTITIONS);
    switch (random.nextInt(100)) {
      case 0 -> cluster.elect(ORDERS, partition, "n" + (1 + random.nextInt(3)));
      case 1 -> cluster.expireProducers(ORDERS, partition);
      case 2, 3, 4, 5, 6, 7, 8, 9 -> cluster.landLateWrites();
      default -> {}
    }
    return random.nextDouble() < faultRate
        ? FAULTS.get(random.nextInt(FAULTS.size()))
        : WriteFault.NONE;
  }

  private void check(int partition, List<CompletableFuture<Acknowledgement>> sent) {
    List<Integer> log = cluster.values(ORDERS, partition).stream().map(Integer::valueOf).toList();
    assertThat(log).doesNotHaveDuplicates().isSorted();
    var stored = new HashSet<>(log);
    for (int i = partition; i < RECORDS; i += PARTITIONS) {
      Throwable failure = sent.get(i).handle((ack, thrown) -> thrown).join();
      if (failure == null) {
        assertThat(log.get((int) sent.get(i).join().offset())).isEqualTo(i);
      } else if (((WriteException) failure).outcome() == Outcome.NOT_WRITTEN) {
        assertThat(stored.contains(i)).as("record %s is stored, yet: %s", i, failure).isFalse();
      }
    }
  }

  /** One send may miss so short a timeout on a busy machine, but a wedged partition misses all. */
  private static void awaitOneWrite(Producer producer, int partition) {
    await()
        .pollDelay(Duration.ZERO)
        .ignoreExceptions()
        .until(() -> producer.send(order("last").withPartition(partition)).join() != null);
  }
}
