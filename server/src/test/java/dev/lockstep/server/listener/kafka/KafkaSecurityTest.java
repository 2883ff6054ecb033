package dev.lockstep.server.listener.kafka;

import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.CREATE;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.Right.WRITE;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.client.admin.AccessRule.onGroup;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.client.admin.AccessRule.onTransactionalId;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.lockstep.client.admin.AccessAdmin;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.wire.tls.TlsFiles;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.ClusterAuthorizationException;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaAlteration.Op;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.quota.ClientQuotaFilter;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Caller "shop" may write the topic "orders", and nothing else. */
class KafkaSecurityTest {
  private static final TopicPartition ORDERS = new TopicPartition("orders", 0);

  @AutoClose private static SecureKafkaNode node;
  private static NewToken shop;

  @BeforeAll
  static void startNode() {
    node = new SecureKafkaNode();
    node.admin().createTopic(NewTopic.named("orders").withPartitions(1));
    shop = node.admit("shop", onTopic(WRITE, "orders"));
  }

  @AfterEach
  void closeClients() {
    node.closeClients();
  }

  @Test
  void aCertificateSignsInAsItsCommonName() throws Exception {
    var producer = node.producer(node.ssl(node.certificateOf("shop")));

    assertThat(write(producer, "orders")).isEqualTo(endOffset() - 1);
    assertThatThrownBy(() -> write(producer, "refunds"))
        .hasCauseInstanceOf(TopicAuthorizationException.class);
    assertThat(node.admin().listTopics()).extracting(Topic::name).containsExactly("orders");
  }

  @ParameterizedTest
  @ValueSource(strings = {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"})
  void aTokenSignsInAndAWrongOneDoesNot(String mechanism) throws Exception {
    assertThat(write(node.producer(node.sasl(node.anonymous(), mechanism, shop)), "orders"))
        .isEqualTo(endOffset() - 1);

    // Its certificate would have done, but a client that turns to SASL is judged by that.
    var wrong = new NewToken(shop.id(), "lst_" + shop.id() + "_" + "0".repeat(64));
    var refused = node.producer(node.sasl(node.certificateOf("shop"), mechanism, wrong));
    assertThatThrownBy(() -> write(refused, "orders"))
        .hasCauseInstanceOf(SaslAuthenticationException.class)
        .hasMessageNotContaining(wrong.secret());
  }

  @Test
  void aJwtSignsInAndIsRenewedOnItsConnection() throws Exception {
    node.admin().access().grant("oidc:ada@example.com", onTopic(WRITE, "orders"));
    var producer =
        node.producer(bearer(() -> node.provider.jwt("ada@example.com", Duration.ofSeconds(3))));
    long first = write(producer, "orders");
    var written = new AtomicLong(first);

    await()
        .atMost(PATIENCE)
        .pollInterval(Duration.ofMillis(20))
        .until(
            () -> {
              assertThat(write(producer, "orders")).isEqualTo(written.incrementAndGet());
              return metric(producer, "successful-reauthentication-total") > 0;
            });

    assertThat(write(producer, "orders")).isEqualTo(written.incrementAndGet());
  }

  @Test
  void aBearerMayHaveATokenTooAndIsToldWhyAJwtIsRefused() throws Exception {
    assertThat(write(node.producer(bearer(shop::secret)), "orders")).isEqualTo(endOffset() - 1);

    String expired = node.provider.jwt("shop", Duration.ofMinutes(-1));
    assertThatThrownBy(() -> write(node.producer(bearer(() -> expired)), "orders"))
        .hasCauseInstanceOf(SaslAuthenticationException.class)
        .hasMessageContaining("expired at");
  }

  private static Map<String, Object> bearer(Supplier<String> token) {
    return ProviderLogin.with(node.ssl(node.anonymous()), token);
  }

  @Test
  void aConnectionLastsAsLongAsItsLatestTokenAndStaysItsCallers() throws Exception {
    AccessAdmin access = node.admin().access();
    NewToken first = access.createToken("shop", Duration.ofHours(1));
    RawClient client = node.connect(node.anonymous());
    handshake(client, "PLAIN", 1);
    var signIn = new SaslAuthenticateRequestData().setAuthBytes(plain(first));
    assertThat(client.call(signIn, 2, SaslAuthenticateResponseData.class).sessionLifetimeMs())
        .isBetween(Duration.ofMinutes(50).toMillis(), Duration.ofHours(1).toMillis());
    NewToken second = access.rotateToken(first.id(), Duration.ofMinutes(30)).token();

    handshake(client, "PLAIN", 1);
    assertThat(authenticate(client, plain(second))).isEqualTo(Errors.NONE);
    access.revokeToken(first.id());
    assertThat(metadata(client).topics()).hasSize(1);

    RawClient turncoat = node.connect(node.anonymous());
    handshake(turncoat, "PLAIN", 1);
    authenticate(turncoat, plain(second));
    handshake(turncoat, "PLAIN", 1);
    assertThat(authenticate(turncoat, plain(node.admit("another"))))
        .isEqualTo(Errors.SASL_AUTHENTICATION_FAILED);

    access.rotateToken(second.id(), Duration.ZERO);
    assertClosed(client::readFrame);
  }

  @Test
  void quotasThatKafkasAdminSetsSlowItsProducerAndConsumer() throws Exception {
    node.admit("hasty", onTopic(ADMIN, "orders"), onCluster(ADMIN));
    Map<String, Object> signIn = node.ssl(node.certificateOf("hasty"));
    var hasty = new ClientQuotaEntity(Map.of(ClientQuotaEntity.USER, "hasty"));
    var rates = Map.of("producer_byte_rate", 10.0, "consumer_byte_rate", 10.0);
    try (Admin admin = Admin.create(signIn)) {
      List<Op> ops = rates.keySet().stream().map(key -> new Op(key, 10.0)).toList();
      admin.alterClientQuotas(List.of(new ClientQuotaAlteration(hasty, ops))).all().get();
      assertThat(admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get())
          .isEqualTo(Map.of(hasty, rates));
      var unknown = new ClientQuotaAlteration(hasty, List.of(new Op("request_percentage", 5.0)));
      assertThatThrownBy(admin.alterClientQuotas(List.of(unknown)).all()::get)
          .hasMessageContaining("has no quota");
    }

    var producer = node.producer(signIn);
    long offset = producer.send(new ProducerRecord<>("orders", "x".repeat(10_000))).get().offset();
    assertThat(metric(producer, "produce-throttle-time-max")).isGreaterThan(900_000);

    RawClient reader = node.connect(node.certificateOf("hasty"));
    var fetch = new FetchRequestData().setMaxBytes(1 << 20);
    fetch
        .topics()
        .add(
            new FetchTopic()
                .setTopic("orders")
                .setPartitions(
                    List.of(
                        new FetchPartition()
                            .setFetchOffset(offset)
                            .setPartitionMaxBytes(1 << 20))));
    FetchResponseData fetched = reader.call(fetch, 12, FetchResponseData.class);
    assertThat(fetched.responses().get(0).partitions().get(0).records().sizeInBytes())
        .isGreaterThan(10_000);
    assertThat(fetched.throttleTimeMs()).isGreaterThan(900_000);
    assertThatNewConnectionsOfHastyMoveNothing(fetch, offset);

    // It ignores that, so its next request is not read until the quota is gone.
    reader.send(new MetadataRequestData().setTopics(null), 12);
    node.admin().createTopic(NewTopic.named("later"));
    node.admin().access().removeQuota("hasty", AccessAdmin.Traffic.FETCH);
    assertThat(reader.receive(MetadataResponseData.class).topics().find("later")).isNotNull();
    node.admin().deleteTopic("later");
    node.admin().access().remove("hasty");
  }

  private void assertThatNewConnectionsOfHastyMoveNothing(FetchRequestData fetch, long lastOffset)
      throws Exception {
    FetchResponseData fetched =
        node.connect(node.certificateOf("hasty")).call(fetch, 12, FetchResponseData.class);
    assertThat(fetched.responses()).isEmpty();
    assertThat(fetched.throttleTimeMs()).isGreaterThan(600_000);

    var write =
        (ProduceRequestData)
            new KafkaSamples("orders", Uuid.ZERO_UUID, "", "", -1)
                .of(ApiKeys.PRODUCE, (short) 9, KafkaSamples.Form.BY_NAME);
    RawClient writer = node.connect(node.certificateOf("hasty"));
    ProduceResponseData refused = writer.call(write, 9, ProduceResponseData.class);
    writer.send(write, 9);
    assertThat(RawClient.errorsIn(refused, (short) 9))
        .singleElement()
        .matches(error -> error.exception() instanceof RetriableException);
    assertThat(refused.throttleTimeMs()).isGreaterThan(600_000);

    // A write without acks cannot be refused, so it is stored once the quota is gone.
    RawClient mixed = node.connect(node.certificateOf("hasty"));
    assertThat(mixed.call(write, 9, ProduceResponseData.class).throttleTimeMs()).isPositive();
    mixed.send(write.setAcks((short) 0), 9);
    node.connect(node.certificateOf("hasty")).send(write, 9);
    await()
        .atMost(PATIENCE)
        .during(Duration.ofMillis(300))
        .until(() -> node.endOf("orders") == lastOffset + 1);
    node.admin().access().removeQuota("hasty", AccessAdmin.Traffic.PRODUCE);
    // The write behind the refused one must not overtake its retry.
    assertClosed(writer::readFrame);
    await().atMost(PATIENCE).until(() -> node.endOf("orders") == lastOffset + 3);
  }

  private static double metric(KafkaProducer<?, ?> producer, String name) {
    return producer.metrics().values().stream()
        .filter(metric -> metric.metricName().name().equals(name))
        .mapToDouble(metric -> (double) metric.metricValue())
        .sum();
  }

  @Test
  void theRightToCreateAllowsNoOtherAdministration() throws Exception {
    node.admit("builder", onTopic(CREATE, "drafts"), onTopic(WRITE, "drafts"));
    var own = new ConfigResource(ConfigResource.Type.BROKER, "1");
    var unthrottle =
        new AlterConfigOp(
            new ConfigEntry("leader.replication.throttled.rate", ""), AlterConfigOp.OpType.DELETE);
    try (Admin admin = Admin.create(node.ssl(node.certificateOf("builder")))) {
      admin
          .createTopics(
              List.of(new org.apache.kafka.clients.admin.NewTopic("drafts", 1, (short) 1)))
          .all()
          .get();

      assertThatThrownBy(admin.deleteTopics(List.of("drafts")).all()::get)
          .hasCauseInstanceOf(TopicAuthorizationException.class);
      assertThatThrownBy(admin.electLeaders(ElectionType.PREFERRED, null).partitions()::get)
          .hasCauseInstanceOf(ClusterAuthorizationException.class);
      assertThatThrownBy(admin.incrementalAlterConfigs(Map.of(own, List.of(unthrottle))).all()::get)
          .hasCauseInstanceOf(ClusterAuthorizationException.class);
    }
    node.admin().deleteTopic("drafts");
  }

  @Test
  void theRightToCreateCoversATopicsFirstUse() throws Exception {
    node.admit("pioneer", onTopic(CREATE, "fresh"), onTopic(WRITE, "fresh"));

    assertThat(write(node.producer(node.ssl(node.certificateOf("pioneer"))), "fresh")).isZero();
    node.admin().deleteTopic("fresh");
  }

  @Test
  void theOldestHandshakeIsFollowedByABareToken() throws Exception {
    RawClient client = node.connect(node.anonymous());
    handshake(client, "PLAIN", 0);
    byte[] token = plain(shop);
    client.write(ByteBuffer.allocate(4 + token.length).putInt(token.length).put(token).array());

    assertThat(client.readFrame().remaining()).isZero();
    assertThat(metadata(client).topics().find("orders")).isNotNull();
  }

  @Test
  void withoutCredentialsAClientLearnsOnlyTheVersions() throws Exception {
    RawClient client = node.connect(node.anonymous());

    assertThat(client.call(new ApiVersionsRequestData(), 0, ApiVersionsResponseData.class))
        .returns(Errors.NONE.code(), ApiVersionsResponseData::errorCode);
    assertClosed(() -> metadata(client));
  }

  @Test
  void neitherPlaintextNorAnotherAuthorityNorHalfASignInGetsIn() throws Exception {
    try (var plaintext = new RawClient(node.address())) {
      assertClosed(() -> metadata(plaintext));
    }
    RawClient forged = node.connect(node.selfSigned("shop"));
    assertClosed(() -> metadata(forged));

    RawClient halfway = node.connect(node.certificateOf("shop"));
    handshake(halfway, "SCRAM-SHA-256", 1);
    assertThat(authenticate(halfway, ("n,,n=" + shop.id() + ",r=nonce").getBytes(UTF_8)))
        .isEqualTo(Errors.NONE);
    assertClosed(() -> metadata(halfway));
  }

  @Test
  void aStrangerMaySendLittle() throws Exception {
    RawClient large = node.connect(node.anonymous());
    large.write(ByteBuffer.allocate(4).putInt(1 << 20).array());
    assertClosed(large::readFrame);

    RawClient wordy = node.connect(node.anonymous());
    handshake(wordy, "SCRAM-SHA-256", 1);
    assertThat(authenticate(wordy, ("n,,n=" + "a".repeat(7000) + ",r=nonce").getBytes(UTF_8)))
        .isEqualTo(Errors.SASL_AUTHENTICATION_FAILED);

    RawClient talkative = node.connect(node.anonymous());
    assertClosed(
        () -> {
          for (int i = 0; i < 1000; i++) {
            talkative.call(new ApiVersionsRequestData(), 0, ApiVersionsResponseData.class);
          }
        });
  }

  @Test
  void aRevokedTokenEndsItsOpenConnection() throws Exception {
    NewToken token = node.admit("shop");
    RawClient client = node.connect(node.anonymous());
    handshake(client, "PLAIN", 1);
    assertThat(authenticate(client, plain(token))).isEqualTo(Errors.NONE);
    assertThat(metadata(client).topics()).hasSize(1);

    node.admin().access().revokeToken(token.id());

    assertClosed(() -> metadata(client));
    var producer = node.producer(node.sasl(node.anonymous(), "SCRAM-SHA-512", token));
    assertThatThrownBy(() -> write(producer, "orders"))
        .hasCauseInstanceOf(SaslAuthenticationException.class);
  }

  @Test
  void aRightThatIsRevokedAndGrantedAgainTakesEffectOnAnOpenConnection() throws Exception {
    node.admit("till", onTopic(WRITE, "orders"));
    var producer = node.producer(node.ssl(node.certificateOf("till")));
    long first = write(producer, "orders");

    node.admin().access().revoke("till", onTopic(WRITE, "orders"));
    assertThatThrownBy(() -> write(producer, "orders"))
        .hasCauseInstanceOf(TopicAuthorizationException.class);
    assertThat(endOffset()).isEqualTo(first + 1);

    node.admit("till", onTopic(WRITE, "orders"));
    await().atMost(PATIENCE).ignoreExceptions().until(() -> write(producer, "orders") > first);
  }

  @Test
  void readingNeedsTheTopicAndCommittingTheGroup() {
    KafkaConsumer<String, String> writer = node.consumer(node.ssl(node.certificateOf("shop")));
    writer.assign(List.of(ORDERS));
    assertThatThrownBy(() -> writer.poll(PATIENCE)).isInstanceOf(TopicAuthorizationException.class);

    node.admit("billing", onTopic(READ, "orders"), onGroup(READ, "bills"));
    TlsFiles billing = node.certificateOf("billing");
    KafkaConsumer<String, String> member = node.consumer(node.ssl(billing), "group.id", "bills");
    member.subscribe(List.of("orders"));
    assertThatThrownBy(() -> member.poll(PATIENCE)).isInstanceOf(GroupAuthorizationException.class);

    KafkaConsumer<String, String> reader = node.consumer(node.ssl(billing), "group.id", "bills");
    var offsets = Map.of(ORDERS, new OffsetAndMetadata(0));
    assertThatThrownBy(() -> reader.commitSync(offsets))
        .isInstanceOf(GroupAuthorizationException.class);
    node.admit("billing", onGroup(WRITE, "bills"));
    reader.commitSync(offsets);
    assertThat(reader.committed(Set.of(ORDERS), Duration.ofSeconds(30))).isEqualTo(offsets);
  }

  @Test
  void aLargeBatchArrivesWholeOverTls() throws Exception {
    String value = "0123456789".repeat(20_000);
    var producer = node.producer(node.ssl(node.certificateOf("shop")));
    long offset = producer.send(new ProducerRecord<>("orders", value)).get().offset();

    node.admit("audit", onTopic(READ, "orders"));
    KafkaConsumer<String, String> reader = node.consumer(node.ssl(node.certificateOf("audit")));
    reader.assign(List.of(ORDERS));
    reader.seek(ORDERS, offset);

    assertThat(reader.poll(PATIENCE).records(ORDERS).get(0).value()).isEqualTo(value);
  }

  @Test
  void aTransactionNeedsItsId() throws Exception {
    node.admit("checkout", onTopic(WRITE, "orders"), onTransactionalId(WRITE, "own-").asPrefix());
    Map<String, Object> signIn = node.ssl(node.certificateOf("checkout"));

    assertThatThrownBy(node.producer(signIn, "transactional.id", "other")::initTransactions)
        .isInstanceOf(TransactionalIdAuthorizationException.class);

    var producer = node.producer(signIn, "transactional.id", "own-1");
    producer.initTransactions();
    producer.beginTransaction();
    long offset = write(producer, "orders");
    producer.commitTransaction();
    assertThat(endOffset()).isEqualTo(offset + 1);
  }

  private static long write(KafkaProducer<String, String> producer, String topic)
      throws ExecutionException, InterruptedException {
    return producer.send(new ProducerRecord<>(topic, "paid")).get().offset();
  }

  private static long endOffset() {
    return node.admin().describeTopic("orders").partitions().get(0).endOffset().orElseThrow();
  }

  private static MetadataResponseData metadata(RawClient client) throws IOException {
    return client.call(new MetadataRequestData().setTopics(null), 12, MetadataResponseData.class);
  }

  private static void handshake(RawClient client, String mechanism, int version)
      throws IOException {
    var request = new SaslHandshakeRequestData().setMechanism(mechanism);
    assertThat(client.call(request, version, SaslHandshakeResponseData.class).errorCode()).isZero();
  }

  private static Errors authenticate(RawClient client, byte[] message) throws IOException {
    var request = new SaslAuthenticateRequestData().setAuthBytes(message);
    return Errors.forCode(client.call(request, 2, SaslAuthenticateResponseData.class).errorCode());
  }

  private static byte[] plain(NewToken token) {
    return ("\0anyone\0" + token.secret()).getBytes(UTF_8);
  }

  private static void assertClosed(ThrowingCallable use) {
    assertThatThrownBy(use)
        .isInstanceOf(IOException.class)
        .isNotInstanceOf(SocketTimeoutException.class);
  }
}
