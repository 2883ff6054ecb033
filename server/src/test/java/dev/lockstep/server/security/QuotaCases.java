package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.Right.WRITE;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.fetch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterators;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.GetRequest;
import dev.lockstep.api.v1.GetResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.AccessAdmin.Traffic;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.server.listener.grpc.admission.AdmissionInterceptor;
import io.grpc.Channel;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A caller that takes more than its share waits, and no other caller does. */
abstract class QuotaCases extends WithSecureCluster {
  @Test
  void aProducerOverItsQuotaWaitsAloneAndLosesNothing() throws Exception {
    topic("metered");
    NewToken token = cluster.admit("hasty", onTopic(WRITE, "metered"));
    cluster.access().setQuota("hasty", Traffic.PRODUCE, 10);
    String leader = cluster.nodes.awaitLeader("metered", 0);
    String follower = cluster.nodes.namesExcept(leader).get(0);
    ProduceRequest large = batch("metered", "x".repeat(10_000)).build();

    var forwarding = LogGrpc.newBlockingStub(cluster.channel(follower, token.secret()));
    forwarding.produce(large);
    assertThat(refusalOf(() -> forwarding.produce(large)).getRetriable()).isTrue();
    assertThat(accessAt(follower).produceQuotas().throttledSeconds()).isGreaterThan(900);
    assertThat(accessAt(leader).produceQuotas().throttledSeconds()).isZero();

    LogGrpc.newBlockingStub(cluster.channel(leader, token.secret())).produce(large);
    var stream =
        LogGrpc.newBlockingV2Stub(cluster.channel(leader, token.secret()))
            .withDeadlineAfter(PATIENCE)
            .produceStream();
    assertThat(stream.read().getThrottleMs()).isPositive();
    stream.cancel("It has been told.", null);
    var held = cluster.connect(token).producer().build().send(record("metered"));
    assertThat(cluster.root.producer().build().send(record("metered")).join().offset())
        .isEqualTo(2);
    assertThat(held).isNotDone();

    cluster.access().removeQuota("hasty", Traffic.PRODUCE);
    assertThat(held.join().offset()).isEqualTo(3);
  }

  @Test
  void aStreamOverItsQuotaGetsHeartbeatsAndThenTheRest() {
    topic("rationed", "x".repeat(10_000), "second");
    String token = cluster.admit("glutton", onTopic(READ, "rationed")).secret();
    assertThat(cluster.access().setQuota("glutton", Traffic.FETCH, 10).quotas())
        .isEqualTo(Map.of(Traffic.FETCH, 10L));
    var request =
        ConsumeRequest.newBuilder()
            .setAnyRole(true)
            .addPositions(Position.newBuilder().setTopic("rationed").setOffset(0));
    eventually()
        .until(() -> PlainCalls.readAll(cluster.nodes.log("n1"), "rationed", 0, "n1").size() == 2);
    var log = LogGrpc.newBlockingStub(cluster.channel("n1", token)).withDeadlineAfter(PATIENCE);
    Iterator<ConsumeResponse> stream = log.consume(request.build());
    Iterator<ConsumeResponse> news =
        Iterators.filter(stream, message -> message.getPartsCount() > 0);

    assertThat(news.next().getParts(0).getRecords().getRecordsCount()).isEqualTo(1);
    assertThat(stream.next().getPartsList()).isEmpty();
    assertThat(refusalOf(() -> log.fetch(fetch("rationed", 0, 1).build())).getMessage())
        .contains("over its quota");

    cluster.access().setQuota("glutton", Traffic.FETCH, 0);
    assertThat(PlainCalls.values(news.next().getParts(0).getRecords().getRecordsList()))
        .containsExactly("second");
  }

  @Test
  void aLookUpThatWaitsForItsQuotaSeesNothingWrittenAfterItsRightIsRevoked() {
    cluster
        .root
        .admin()
        .createTopic(
            NewTopic.named("guarded")
                .withPartitions(1)
                .withSettings(Map.of("cleanup.policy", "compact")));
    Producer producer = cluster.root.producer().build();
    byte[] key = "key".getBytes(UTF_8);
    producer.send(ProducerRecord.of("guarded", key, new byte[10_000])).join();
    NewToken token = cluster.admit("peeker", onTopic(READ, "guarded"), onTopic(READ, "other"));
    cluster.access().setQuota("peeker", Traffic.FETCH, 2500);
    Channel channel = cluster.channel(cluster.nodes.awaitLeader("guarded", 0), token.secret());
    var get = GetRequest.newBuilder().setTopic("guarded").setKey(ByteString.copyFrom(key)).build();
    GetResponse before = LogGrpc.newBlockingStub(channel).get(get);

    Future<GetResponse> held = LogGrpc.newFutureStub(channel).get(get);
    cluster.access().revoke("peeker", onTopic(READ, "guarded"));
    producer.send(ProducerRecord.of("guarded", key, "after".getBytes(UTF_8))).join();

    // On a slow machine its turn may come first.
    assertThat(held)
        .satisfiesAnyOf(
            call ->
                assertThat(refusalOf(call::get).getReason()).isEqualTo(REASON_PERMISSION_DENIED),
            call -> assertThat(call.get()).isEqualTo(before));
  }

  @Test
  void oneCallersForwardedLongPollsDoNotDelayAnothersCall() {
    topic("polled");
    String follower = cluster.nodes.namesExcept(cluster.nodes.awaitLeader("polled", 0)).get(0);
    String poller = cluster.admit("poller", onTopic(READ, "polled")).secret();
    FetchRequest poll = fetch("polled", 0, 0).setMaxWaitMs(30_000).build();
    List<Future<FetchResponse>> polls = new ArrayList<>();
    for (int connection = 0; connection < 2; connection++) {
      Channel channel = cluster.channel(follower, poller);
      var log = LogGrpc.newFutureStub(channel);
      Stream.generate(() -> log.fetch(poll))
          .limit(AdmissionInterceptor.MAX_CALLS_PER_CONNECTION * 3 / 4)
          .forEach(polls::add);
      // Forwarded behind them.
      LogGrpc.newBlockingStub(channel).fetch(poll.toBuilder().setMaxWaitMs(0).build());
    }

    cluster.nodes.log(follower).produce(batch("polled", "awaited").build());

    assertThat(polls).allSatisfy(each -> assertThat(each.get().getRecordsCount()).isEqualTo(1));
  }

  @Test
  void aCallerGetsHalfOfTheThreadsAndOthersWriteMeanwhile() throws Exception {
    topic("threaded");
    String leader = cluster.nodes.awaitLeader("threaded", 0);
    String token = cluster.admitEverywhere("hog", onTopic(WRITE, "threaded")).secret();
    AccessControl access = accessAt(leader);
    var origin = new ConnectionOrigin("127.0.0.1", Optional.empty());
    Caller hog = access.authenticator().identify(origin, Optional.of("Bearer " + token));
    Quota quota = access.sessionOf(hog, OpenAccess.TEST).quota();
    int all = ((ThreadPoolExecutor) access.pool()).getMaximumPoolSize();
    var running = new AtomicInteger();
    var released = new CompletableFuture<Void>();
    Future<ProduceResponse> held;
    try {
      for (int task = 0; task < all; task++) {
        quota
            .threads()
            .execute(
                () -> {
                  running.incrementAndGet();
                  released.join();
                });
      }
      eventually().until(() -> running.get() >= all / 2);
      held =
          LogGrpc.newFutureStub(cluster.channel(leader, token))
              .produce(batch("threaded", "held").build());

      cluster.nodes.log(leader).produce(batch("threaded", "other").build());

      eventually().during(Duration.ofMillis(200)).until(() -> !held.isDone());
      assertThat(running).hasValue(all / 2);
    } finally {
      released.complete(null);
      // A node keeps a quota only for as long as something refers to it.
      Reference.reachabilityFence(quota);
    }
    assertThat(held.get().getBaseOffset()).isEqualTo(1);
  }
}
