package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.Right.WRITE;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.fetch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.TokenFile;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Producer;
import io.grpc.Channel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What becomes of the calls in progress when a token or a rule ends. */
abstract class RevocationCases extends WithSecureCluster {
  @Test
  void revokingATokenEndsItsStreamsAndLongPollsOnEveryNode() {
    topic("watched", "before");
    NewToken token = cluster.admit("watcher", onTopic(READ, "watched"));

    assertReadersAreCutOff(
        "watched", token, () -> cluster.access().revokeToken(token.id()), REASON_UNAUTHENTICATED);
  }

  @Test
  void soDoesTheEndOfARotationsGracePeriod() {
    topic("lapsing", "before");
    NewToken token = cluster.admit("lapser", onTopic(READ, "lapsing"));
    var log = LogGrpc.newBlockingStub(cluster.channel("n1", token.secret()));

    assertReadersAreCutOff(
        "lapsing",
        token,
        () -> {
          Instant end =
              cluster.access().rotateToken(token.id(), Duration.ofMillis(500)).graceEnds();
          eventually().until(() -> Instant.now().isAfter(end));
        },
        REASON_UNAUTHENTICATED);

    assertThat(refusalOf(() -> log.fetch(fetch("lapsing", 0, 0).build())).getMessage())
        .contains(token.id() + " expired at");
  }

  @Test
  void revokingARuleDoesTheSame() {
    topic("followed", "before");
    NewToken token = cluster.admit("follower", onTopic(READ, "followed"), onTopic(READ, "other"));

    assertReadersAreCutOff(
        "followed",
        token,
        () -> cluster.access().revoke("follower", onTopic(READ, "followed")),
        REASON_PERMISSION_DENIED);
  }

  private void assertReadersAreCutOff(
      String topic, NewToken token, Runnable revoke, Reason reason) {
    var request =
        ConsumeRequest.newBuilder()
            .setAnyRole(true)
            .addPositions(Position.newBuilder().setTopic(topic).setOffset(1));
    var streams = new ArrayList<Iterator<ConsumeResponse>>();
    var polls = new ArrayList<Future<FetchResponse>>();
    for (String node : cluster.nodes.names()) {
      Channel channel = cluster.channel(node, token.secret());
      polls.add(
          LogGrpc.newFutureStub(channel).fetch(fetch(topic, 0, 1).setMaxWaitMs(30_000).build()));
      streams.add(
          LogGrpc.newBlockingStub(channel).withDeadlineAfter(PATIENCE).consume(request.build()));
    }
    streams.forEach(Iterator::next);

    revoke.run();
    cluster.nodes.log("n1").produce(batch(topic, "after").build());

    for (Iterator<ConsumeResponse> stream : streams) {
      assertThat(
              refusalOf(
                      () ->
                          stream.forEachRemaining(
                              news ->
                                  assertThat(news.getPartsList())
                                      .allMatch(part -> part.getRecords().getRecordsCount() == 0)))
                  .getReason())
          .isEqualTo(reason);
    }
    polls.forEach(poll -> assertThat(refusalOf(poll::get).getReason()).isEqualTo(reason));
  }

  @Test
  void aProducerThatLosesOneTopicKeepsTheOtherAndGoesOnOnceItIsGrantedAgain() {
    topic("kept");
    topic("lost");
    Producer producer =
        cluster
            .connect(cluster.admit("both", onTopic(WRITE, "kept"), onTopic(WRITE, "lost")))
            .producer()
            .build();
    producer.send(record("lost")).join();

    cluster.access().revoke("both", onTopic(WRITE, "lost"));
    assertThat(catchThrowable(producer.send(record("lost"))::join).getCause())
        .isInstanceOfSatisfying(
            WriteException.class, e -> assertThat(e.outcome()).isEqualTo(Outcome.NOT_WRITTEN))
        .hasMessageContaining("lacks the right write on topic \"lost\"");
    producer.send(record("kept")).join();

    cluster.access().grant("both", onTopic(WRITE, "lost"));
    assertThat(producer.send(record("lost")).join().offset()).isEqualTo(1);
  }

  @Test
  void aClientThatChangesItsTokenInTimeNoticesNoRevocation() {
    topic("rolling");
    var token = new AtomicReference<>(cluster.admit("roller", onTopic(ADMIN, "rolling")));
    Lockstep client = cluster.connect(builder -> builder.token(() -> token.get().secret()));
    Producer producer = client.producer().build();
    Consumer consumer = client.consumer().build();
    consumer.assign(consumer.partitionsOf("rolling"));
    producer.send(record("rolling")).join();
    awaitRecord(consumer);

    cluster.access().revokeToken(token.getAndSet(cluster.admit("roller")).id());
    assertThat(producer.send(record("rolling")).join().offset()).isEqualTo(1);
    awaitRecord(consumer);

    cluster.access().revokeToken(token.get().id());
    assertThat(catchThrowable(producer.send(record("rolling"))::join))
        .hasMessageContaining("revoked")
        .hasMessageNotContaining("Gave up");
    assertThatThrownBy(() -> awaitRecord(consumer))
        .hasMessageContaining("revoked")
        .hasMessageNotContaining("Gave up");
  }

  @Test
  void aClientWhoseTokenFileIsReplacedNoticesNoExpiry(@TempDir Path directory) throws IOException {
    topic("renewed");
    cluster.access().grant("renewer", onTopic(ADMIN, "renewed"));
    NewToken old = cluster.access().createToken("renewer", Duration.ofDays(30));
    Path file = Files.writeString(directory.resolve("token"), old.secret() + "\n");
    TokenFile source = TokenFile.of(file);
    Lockstep client = cluster.connect(builder -> builder.token(source));
    Producer producer = client.producer().build();
    Consumer consumer = client.consumer().build();
    consumer.assign(consumer.partitionsOf("renewed"));
    producer.send(record("renewed")).join();
    awaitRecord(consumer);

    NewToken next = cluster.access().rotateToken(old.id(), Duration.ofHours(1)).token();
    Files.writeString(file, next.secret());
    eventually().until(() -> source.get().equals(next.secret()));
    Instant end = cluster.access().rotateToken(old.id(), Duration.ZERO).graceEnds();
    eventually().until(() -> Instant.now().isAfter(end));

    assertThat(producer.send(record("renewed")).join().offset()).isEqualTo(1);
    awaitRecord(consumer);
    assertThat(next.expires().orElseThrow()).isAfterOrEqualTo(old.expires().orElseThrow());
  }
}
