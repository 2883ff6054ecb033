package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.Right.WRITE;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.client.admin.AccessRule.onGroup;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.client.admin.AccessRule.onTransactionalId;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.fetch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.collect.Iterators;
import com.google.common.io.MoreFiles;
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
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.TokenFile;
import dev.lockstep.client.admin.AccessAdmin;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.AccessAdmin.Traffic;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.backup.BackupContents;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.backup.Backups;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.consumer.RecordReader;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.server.listener.grpc.admission.AdmissionInterceptor;
import dev.lockstep.server.runtime.config.CallerLimits;
import io.grpc.Channel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class AccessTest {
  private static final Duration POLL = Duration.ofMillis(20);

  @AutoClose private final SecureCluster cluster = new SecureCluster(3, CallerLimits.DEFAULT);

  @Test
  void anExactlyOnceJobNeedsOnlyTheRightsThatTheManualNames() {
    topic("job.in", "first");
    topic("job.out");
    Lockstep job =
        cluster.connect(
            cluster.admit(
                "job",
                onTopic(READ, "job.in"),
                onTopic(WRITE, "job.out"),
                onGroup(WRITE, "job"),
                onTransactionalId(WRITE, "job-").asPrefix()));

    try (GroupConsumer member = job.consumer().commitManually().buildInGroup("job");
        TransactionalProducer producer = job.producer().buildTransactional("job-1")) {
      member.subscribe(List.of("job.in"));
      awaitRecord(member);
      producer.begin();
      producer.send(record("job.out"));
      producer.addOffsets(member.offsets());
      producer.commit();
    }

    assertThat(valuesIn("job.out")).containsExactly("value");
    assertThat(job.admin().groups().offsets("job")).containsValue(1L);
    assertThat(job.admin().listTopics())
        .extracting(Topic::name)
        .containsExactly("job.in", "job.out");
  }

  @Test
  void aReaderLearnsTheIdOfAnOpenTransactionOnlyWithARightOnIt() {
    topic("blocked");
    String reader = cluster.admit("only-reader", onTopic(READ, "blocked")).secret();
    String colleague =
        cluster
            .admit("colleague", onTopic(READ, "blocked"), onTransactionalId(WRITE, "open"))
            .secret();
    FetchRequest read = fetch("blocked", 0, 0).build();
    try (TransactionalProducer producer = cluster.root.producer().buildTransactional("open")) {
      producer.begin();
      producer.send(record("blocked")).join();

      for (String node : cluster.nodes.names()) {
        FetchResponse unnamed = LogGrpc.newBlockingStub(cluster.channel(node, reader)).fetch(read);
        assertThat(unnamed.hasBlockingTransaction()).isTrue();
        assertThat(unnamed.getBlockingTransaction().getTransactionalId()).isEmpty();
        FetchResponse named = LogGrpc.newBlockingStub(cluster.channel(node, colleague)).fetch(read);
        assertThat(named.getBlockingTransaction().getTransactionalId()).isEqualTo("open");
      }
    }
  }

  @Test
  void aBackupAndARestoreNeedOnlyTheRightsThatTheManualNames(@TempDir Path directory)
      throws IOException {
    topic("copied", "first", "second");
    Admin root = cluster.root.admin();
    root.groups().reset("copying", Map.of(new TopicPartition("copied", 0), 1L));
    Path file = directory.resolve("copied.backup");

    cluster
        .connect(cluster.admit("copier", onTopic(READ, "copied"), onGroup(READ, "copying")))
        .backups()
        .write(file, Set.of(), BackupProgress.IGNORED);
    root.deleteTopic("copied");
    cluster
        .connect(cluster.admit("restorer", onTopic(ADMIN, "copied"), onGroup(WRITE, "copying")))
        .backups()
        .restore(file, RestoreOptions.everything(), BackupProgress.IGNORED);

    assertThat(valuesIn("copied")).containsExactly("first", "second");
    assertThat(root.groups().offsets("copying")).containsValue(1L);
  }

  @Test
  void aBackupSaysHowManyGroupsItsCallerCouldNotSee(@TempDir Path directory) throws IOException {
    topic("half-seen", "first");
    for (String group : List.of("seen", "unseen")) {
      cluster.root.admin().groups().reset(group, Map.of(new TopicPartition("half-seen", 0), 1L));
    }
    Path file = directory.resolve("half-seen.backup");

    cluster
        .connect(cluster.admit("half-sighted", onTopic(READ, "half-seen"), onGroup(READ, "seen")))
        .backups()
        .write(file, Set.of(), BackupProgress.IGNORED);

    BackupContents contents = Backups.check(file, BackupProgress.IGNORED);
    assertThat(contents.groups()).containsExactly("seen");
    assertThat(contents.hiddenGroups()).isEqualTo(1);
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
  void aProducerIdIsItsCallersAloneThroughWhicheverNodeItWasIssued() {
    topic("shared");
    String first = cluster.admit("first", onTopic(WRITE, "shared")).secret();
    String second = cluster.admit("second", onTopic(WRITE, "shared")).secret();

    for (String node : cluster.nodes.names()) {
      var own = LogGrpc.newBlockingStub(cluster.channel(node, first));
      long id = own.registerProducer(RegisterProducerRequest.getDefaultInstance()).getProducerId();
      ProduceRequest write =
          batch("shared", node)
              .setProducer(ProducerSequence.newBuilder().setProducerId(id))
              .build();

      for (var other :
          List.of(
              LogGrpc.newBlockingStub(cluster.channel(node, second)), cluster.nodes.log(node))) {
        assertThat(refusalOf(() -> other.produce(write)).getMessage())
            .contains("was not issued to");
      }
      assertThat(own.produce(write).getDuplicate()).isFalse();
    }
    assertThat(valuesIn("shared")).containsExactly("n1", "n2", "n3");
  }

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
  void aJwtsExpiryEndsALongPollToWhichNothingIsWritten() {
    topic("quiet");
    cluster.access().grant("oidc:waiter", onTopic(READ, "quiet"));
    awaitProviderKeys();
    var log =
        LogGrpc.newBlockingStub(
            cluster.channel("n2", cluster.provider.jwt("waiter", Duration.ofMillis(1500))));

    assertThat(
            refusalOf(
                    () ->
                        log.withDeadlineAfter(Duration.ofSeconds(25))
                            .fetch(fetch("quiet", 0, 0).setMaxWaitMs(30_000).build()))
                .getMessage())
        .contains("\"oidc:waiter\" expired at");
  }

  @Test
  void aJwtSignsInThroughEveryNodeButNeverAsAnotherKindOfCaller() throws Exception {
    topic("federated", "first");
    cluster.admit("namesake", onCluster(ADMIN));
    cluster.access().grant("oidc:auth0|17", onTopic(READ, "federated"));
    cluster.access().grant("oidc:auth0|17", onCluster(READ));
    String jwt = cluster.provider.jwt("auth0|17", Duration.ofHours(1));
    FetchRequest read = fetch("federated", 0, 0).build();
    awaitProviderKeys();

    for (String node : cluster.nodes.names()) {
      assertThat(LogGrpc.newBlockingStub(cluster.channel(node, jwt)).fetch(read).getRecordsCount())
          .isEqualTo(1);
    }
    assertThat(
            cluster
                .get("n1", "/metrics", cluster.anonymous(), Optional.of("Bearer " + jwt))
                .statusCode())
        .isEqualTo(200);
    for (String subject : List.of("namesake", "(node)")) {
      var log =
          LogGrpc.newBlockingStub(
              cluster.channel("n1", cluster.provider.jwt(subject, Duration.ofHours(1))));
      assertThat(refusalOf(() -> log.fetch(read)).getMessage())
          .contains("\"oidc:" + subject + "\" has no rights");
    }
    assertThatThrownBy(() -> cluster.access().createToken("oidc:auth0|17"))
        .hasMessageContaining("has no tokens");
    assertThatThrownBy(() -> cluster.access().remove(jwt))
        .hasMessageNotContaining(jwt.substring(jwt.lastIndexOf('.')));
  }

  private void awaitProviderKeys() {
    Optional<String> bearer =
        Optional.of("Bearer " + cluster.provider.jwt("anyone", Duration.ofHours(1)));
    var origin = new ConnectionOrigin("127.0.0.1", Optional.empty());
    for (String node : cluster.nodes.names()) {
      eventually()
          .ignoreExceptions()
          .untilAsserted(() -> accessAt(node).authenticator().identify(origin, bearer));
    }
  }

  private AccessControl accessAt(String node) {
    return cluster.nodes.node(node).broker().accessControl();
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
  void aReaderThatTriesToWriteIsRefusedWithoutAWait() {
    topic("readable");
    Producer producer =
        cluster.connect(cluster.admit("mere-reader", onTopic(READ, "readable"))).producer().build();

    assertThatThrownBy(() -> producer.send(record("readable")).join())
        .hasMessageContaining("may write to no topic")
        .hasMessageNotContaining("Gave up");
  }

  @Test
  void aRuleThatCouldAllowNothingIsRefusedAndSoIsTakingAwayWhatIsNotThere() {
    AccessAdmin access = cluster.access();
    String token = cluster.admit("picky", onTopic(READ, "a").asPrefix()).secret();

    assertThatThrownBy(() -> access.grant("picky", onTopic(READ, "a*")))
        .hasMessageContaining("give a prefix");
    assertThatThrownBy(() -> access.grant("picky", onTopic(READ, "")))
        .hasMessageContaining("No topic can be called");
    assertThatThrownBy(() -> access.grant("picky", onCluster(WRITE)))
        .hasMessageContaining("read and admin");
    assertThatThrownBy(() -> access.grant("(node)", onCluster(READ)))
        .hasMessageContaining("not a valid name");
    assertThatThrownBy(() -> access.revoke("picky", onTopic(READ, "a")))
        .hasMessageContaining("no such rule");
    assertThatThrownBy(() -> access.remove("nobody")).hasMessageContaining("no caller");
    assertThatThrownBy(() -> access.revokeToken(token))
        .hasMessageContaining("16 characters")
        .hasMessageNotContaining(token);
  }

  @Test
  void rulesOutliveARestartAndNoNodeLetsACallerInBeforeItHasThem() throws IOException {
    topic("lasting", "kept");
    NewToken good = cluster.admit("lasting", onTopic(READ, "lasting"));
    NewToken revoked = cluster.admit("lasting");
    cluster.access().revokeToken(revoked.id());
    cluster.nodes.stopAll();
    assertThat(isOnDisk(good.id())).isTrue();
    assertThat(isOnDisk(good.secret().substring(good.secret().length() - 64))).isFalse();

    FetchRequest read = fetch("lasting", 0, 0).setReplica("n1").build();
    cluster.nodes.start("n1");
    var withRevoked = LogGrpc.newBlockingStub(cluster.channel("n1", revoked.secret()));
    assertThat(refusalOf(() -> withRevoked.fetch(read)).getMessage())
        .contains("has not had the access rules");

    cluster.nodes.startAll();
    assertThat(refusalOf(() -> withRevoked.fetch(read)).getReason())
        .isEqualTo(REASON_UNAUTHENTICATED);
    var withGood = LogGrpc.newBlockingStub(cluster.channel("n1", good.secret()));
    eventually().ignoreExceptions().until(() -> withGood.fetch(read).getRecordsCount() == 1);
  }

  private boolean isOnDisk(String text) throws IOException {
    for (Path file :
        MoreFiles.fileTraverser().breadthFirst(cluster.nodes.config("n1").dataDirectory())) {
      if (Files.isRegularFile(file) && Files.readString(file, ISO_8859_1).contains(text)) {
        return true;
      }
    }
    return false;
  }

  private void topic(String name, String... values) {
    cluster.nodes.createTopic(name, 1, 3);
    Stream.of(values).forEach(value -> cluster.nodes.log("n1").produce(batch(name, value).build()));
    cluster.nodes.awaitInSync(name);
  }

  private List<String> valuesIn(String topic) {
    return PlainCalls.values(PlainCalls.readAll(cluster.nodes.log("n1"), topic, 0, ""));
  }

  private static ProducerRecord record(String topic) {
    return ProducerRecord.of(topic, null, "value".getBytes(UTF_8));
  }

  private static void awaitRecord(RecordReader reader) {
    eventually().pollInSameThread().until(() -> !reader.poll(POLL).isEmpty());
  }
}
