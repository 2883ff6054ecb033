package dev.lockstep.client.producer;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.client.ScriptedCluster;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.Credentials;
import dev.lockstep.client.routing.TopicRoutes;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * One writer of a transaction, on the test's clock. The nodes only give routes: nothing is sent.
 */
class PartitionWriterTest {
  private static final String ORDERS = "orders";
  private static final Duration TIMEOUT = Duration.ofHours(1);
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();
  private final ClusterClient client =
      new ClusterClient(List.of(cluster.servers().split(",", -1)), PATIENCE, Credentials.NONE);
  private final CallbackExecutor callbacks = new CallbackExecutor();
  private final Sender sender =
      new Sender(
          client,
          new ProducerOptions(
              Acks.ACKS_ALL,
              Compression.COMPRESSION_NONE,
              Duration.ZERO,
              1,
              1 << 20,
              PATIENCE,
              TIMEOUT,
              List.of()),
          new SendBuffer(1 << 20, callbacks));
  private TopicRoutes routes;
  private PartitionWriter writer;
  private long start;
  private long late;

  @BeforeEach
  void findTheLeader() {
    cluster.ensureTopic(ORDERS, 1);
    routes = client.routes().lookUpFresh(ORDERS);
    var transaction = Transaction.newBuilder().setProducerId(7).setEpoch(3).build();
    writer = new PartitionWriter(routes, 0, sender, transaction);
    start = System.nanoTime();
    late = start + 2 * TIMEOUT.toNanos();
    writer.advance(start);
  }

  @AfterEach
  void close() {
    callbacks.shutdown();
    client.close();
  }

  private CompletableFuture<Acknowledgement> append() {
    ProducerRecord record = ProducerRecord.of(ORDERS, null, new byte[10]);
    CallbackExecutor.SendFuture done = callbacks.newFuture();
    var unused = writer.queue().append(record, RecordListWriter.measure(record), 1, done);
    return done;
  }

  private NodeSender leader() {
    return sender.senderFor(routes.leader(0));
  }

  private void failAnAttempt() {
    var cause = new LockstepException(Reason.NOT_ENOUGH_REPLICAS, "Too few replicas answered.");
    writer.failed(writer.beginAttempt(start), cause, start);
  }

  private void assertGivenUp(CompletableFuture<Acknowledgement> record) {
    assertThat(writer.queue().peek()).isNull();
    assertThat(record).failsWithin(PATIENCE).withThrowableOfType(ExecutionException.class);
  }

  @Test
  void aTransactionWhoseRetryComesTooLateSendsNothingInTheNextEpoch() {
    var first = append();
    failAnAttempt();

    writer.advance(late);
    var second = append();
    writer.advance(late);

    assertThat(writer.workFor(leader(), late)).isEqualTo(PartitionWriter.Work.NONE);
    assertGivenUp(first);
    assertGivenUp(second);
  }

  @Test
  void aPartitionThatFailsTimesOutAlthoughItsNodeEnforcesAQuota() {
    var failing = append();
    failAnAttempt();
    var queued = append();

    leader().throttledUntil(late);
    writer.tick(late);

    assertGivenUp(failing);
    assertGivenUp(queued);
  }

  @Test
  void aSlowLeaderIsPolledOnlyOnceItsLastRoutesAreOldOrAWriteHasFailed() {
    var unused = append();
    SendAttempt slow = writer.beginAttempt(start - SECONDS.toNanos(5));
    client.routes().requestRefresh(ORDERS);
    await().atMost(PATIENCE).until(() -> leader().node().gaveRoutesWithin(0, start));

    assertThat(writer.isStalled(start)).isTrue();
    assertThat(writer.needsRoutes(start)).isFalse();
    assertThat(writer.needsRoutes(late)).isTrue();

    writer.failed(
        slow, new LockstepException(Reason.NOT_ENOUGH_REPLICAS, "Too few answered."), start);
    assertThat(writer.needsRoutes(start)).isTrue();
  }

  @Test
  void whatAQuotaHasHeldUpGetsAWholeTimeoutAtTheNextLeader() {
    var held = append();
    NodeSender throttling = leader();
    throttling.throttledUntil(late);
    writer.tick(late);

    cluster.elect(ORDERS, 0, "n2");
    await()
        .atMost(PATIENCE)
        .pollInSameThread()
        .until(() -> !client.routes().lookUpFresh(ORDERS).leader(0).equals(throttling.node()));
    writer.advance(late);
    writer.tick(late + SECONDS.toNanos(5));
    assertThat(writer.isIdle()).isFalse();

    writer.tick(late + TIMEOUT.toNanos());
    assertGivenUp(held);
  }
}
