package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_NOT_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.broker.Relay.none;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.io.MoreFiles;
import com.google.common.net.HostAndPort;
import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.UnknownFieldSet;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.api.v1.CreateTokenResponse;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.EndTransactionRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.api.v1.RevokeTokenRequest;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.server.node.Node;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.server.runtime.tls.CertificateIdentity;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.Authority;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.OpenAccess;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.tls.TlsFiles;
import java.io.IOException;
import java.net.ConnectException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;

/** A real node that has no listener, called through its broker. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
class BrokerTest {
  private static final ReadOptions DECODED =
      new ReadOptions(0, /* encoded= */ false, Isolation.ISOLATION_COMMITTED);
  private static final ReadOptions ENCODED =
      new ReadOptions(0, /* encoded= */ true, Isolation.ISOLATION_COMMITTED);
  private static final String UNKNOWN_FIELD = "text-of-an-unknown-field";

  @AutoClose private final LocalCluster configs = unstarted(1);
  private Node node;
  private Broker broker;
  private Session root;

  @BeforeAll
  void startWithAccessRules() {
    NodeConfig plain = configs.config("n1");
    var authority = new Authority();
    TlsFiles files =
        authority.node("n1").writeTo(plain.dataDirectory().getParent(), "n1", authority);
    configs.secure(
        "n1", new SecurityConfig(Optional.of(files), /* insecure= */ false, CallerLimits.DEFAULT));
    node = Node.startWithoutListeners(configs.config("n1"));
    node.ready().join();
    broker = node.broker();
    root =
        sessionOf(
            broker, Optional.of(new CertificateIdentity("n1", Set.of("n1"))), Optional.empty());
  }

  @AfterAll
  void stop() {
    node.close();
  }

  @Test
  void noClientPortIsBound() {
    for (HostAndPort port : List.of(configs.config("n1").listen(), configs.config("n1").http())) {
      assertThatThrownBy(() -> new Socket(port.getHost(), port.getPort()).close())
          .isInstanceOf(ConnectException.class);
    }
  }

  @Test
  void aBatchIsFetchedAsItWasProduced() {
    createTopic("orders");
    Write write = write("orders", "paid", "shipped");

    assertThat(produce(root, write).baseOffset()).isZero();

    assertThat(valuesIn("orders")).containsExactly("paid", "shipped");
    Page stored = fetch(root, "orders", 0, ENCODED, 0).join();
    assertThat(stored.nextOffset()).isEqualTo(2);
    assertThat(stored.batches())
        .singleElement()
        .extracting(batch -> batch.getBatch().getPayload())
        .isEqualTo(write.encoded().orElseThrow().getPayload());
  }

  @Test
  void aPipelineKeepsItsOrderWhileTheMetadataCatchesUp() {
    createTopic("ordered");

    try (ProduceApi.Pipeline pipeline = broker.produce().openPipeline(root, revoked -> {})) {
      var waiting = pipeline.write(List.of(write("absent", "lost"), write("ordered", "first")));
      var behind = pipeline.write(List.of(write("ordered", "second")));

      assertThat(refusalOf(waiting.get(0)::join).getReason()).isEqualTo(REASON_UNKNOWN_TOPIC);
      assertThat(behind.get(0).join().baseOffset()).isEqualTo(1);
    }
    assertThat(valuesIn("ordered")).containsExactly("first", "second");
  }

  @Test
  void onlyANativeStreamWithABacklogWaitsForTheBulkBudget() {
    createTopic("bulk");
    Write large = write("bulk", "x".repeat(600 << 10));
    ByteBudget budget = root.quota().bulkWrites();
    budget.charge(budget.limitBytes());
    CompletableFuture<?> afterLarge;
    try (ProduceApi.Pipeline pipeline = broker.produce().openPipeline(root, revoked -> {})) {
      try {
        assertThat(roomAfter(pipeline, write("bulk", "small")))
            .succeedsWithin(Duration.ofMinutes(1));
        assertThat(roomAfter(pipeline, as(large, Acks.ACKS_ALL, EnlistMode.NATIVE)))
            .succeedsWithin(Duration.ofMinutes(1));
        assertThat(roomAfter(pipeline, as(large, Acks.ACKS_MAJORITY, EnlistMode.KAFKA_ADD)))
            .succeedsWithin(Duration.ofMinutes(1));
        afterLarge = roomAfter(pipeline, large);
        assertThat(afterLarge).isNotDone();
      } finally {
        budget.release(budget.limitBytes());
      }
      afterLarge.join();
    }
    await().until(() -> budget.hasRoomBeside(1 - budget.limitBytes()));
  }

  private static CompletableFuture<?> roomAfter(ProduceApi.Pipeline pipeline, Write write) {
    pipeline.write(List.of(write)).get(0).handle((result, failure) -> true).join();
    var room = new CompletableFuture<Boolean>();
    pipeline.whenRoom(() -> room.complete(true));
    return room;
  }

  private static Write as(Write write, Acks acks, EnlistMode mode) {
    return new Write(
        write.topic(),
        write.topicId(),
        write.partition(),
        write.records(),
        write.encoded(),
        write.producer(),
        write.condition(),
        write.transactionalId(),
        acks,
        mode,
        write.requestBytes());
  }

  @Test
  void aMemberIsAssignedThePartitionAndCommitsItsOffset() {
    createTopic("invoices");
    produce(root, write("invoices", "due"));

    Grant grant = join(heartbeat("billing", "invoices"));
    broker.groups().commitOffsets(root, commit("billing", grant).build(), none()).join();

    var request = FetchOffsetsRequest.newBuilder().setGroup("billing").build();
    assertThat(broker.groups().fetchOffsets(root, request, none()).join().getOffsetsList())
        .singleElement()
        .extracting(offset -> offset.getPosition().getOffset())
        .isEqualTo(1L);
  }

  @Test
  void aTransactionsRecordsAreReadOnlyOnceItCommits() {
    createTopic("payments");
    ClaimTransactionalIdRequest claim = claim("checkout");
    broker.transactions().claim(root, claim, waitingForLeader()).join();
    var producer = ProducerSequence.newBuilder().setProducerId(claim.getProducerId()).build();

    produce(
        root, write("payments", Optional.of(producer), Optional.empty(), "checkout", "charged"));
    assertThat(valuesIn("payments")).isEmpty();

    broker.transactions().end(root, ending(claim), none()).join();
    assertThat(valuesIn("payments")).containsExactly("charged");
  }

  @Test
  void aCallerWithoutTheRightLearnsNothingFromValidationOrRouting() {
    createTopic("private");
    Session outsider = sessionWith(admit("outsider", "public"));

    for (Write write :
        List.of(write("private", "valid"), write("absent", "valid"), write("private"))) {
      assertThat(refusalOf(() -> produce(outsider, write)))
          .returns(REASON_PERMISSION_DENIED, ErrorDetail::getReason)
          .returns(OUTCOME_NOT_WRITTEN, ErrorDetail::getOutcome);
    }
    for (String topic : List.of("private", "absent")) {
      assertThat(refusalOf(fetch(outsider, topic, 0, DECODED, -1)::join).getReason())
          .isEqualTo(REASON_PERMISSION_DENIED);
    }
    assertThat(valuesIn("private")).isEmpty();
  }

  @Test
  void revokingATokenEndsItsLongPollAndItsPipeline() {
    createTopic("quiet");
    CreateTokenResponse token = admit("watcher", "quiet");
    Session watcher = sessionWith(token);
    CompletableFuture<Page> poll =
        fetch(watcher, "quiet", 0, DECODED, Limits.MAX_FETCH_WAIT_MILLIS);
    var ended = new CompletableFuture<ApiException>();

    try (ProduceApi.Pipeline pipeline = broker.produce().openPipeline(watcher, ended::complete)) {
      assertThat(poll).isNotDone();
      var sinceRevocation = Stopwatch.createStarted();
      broker
          .access()
          .revokeToken(root, RevokeTokenRequest.newBuilder().setId(token.getId()).build(), none())
          .join();

      assertThat(refusalOf(poll::join).getReason()).isEqualTo(REASON_UNAUTHENTICATED);
      assertThat(sinceRevocation.elapsed().toMillis()).isLessThan(Limits.MAX_FETCH_WAIT_MILLIS / 2);
      assertThat(ended.join().reason()).isEqualTo(REASON_UNAUTHENTICATED);
      assertThat(refusalOf(() -> pipeline.write(List.of(write("quiet", "late")))).getReason())
          .isEqualTo(REASON_UNAUTHENTICATED);
    }
  }

  @Test
  void noUnknownFieldOfARequestReachesTheRaftLog() throws IOException {
    String topicId = createTopic("padded");
    ClaimTransactionalIdRequest claim = claim("padded-id");
    var producer =
        ProducerSequence.newBuilder().setProducerId(claim("unused").getProducerId()).build();
    var condition = Condition.newBuilder().setEndOffset(0).build();

    produce(
        root,
        write(
            "padded", Optional.of(padded(producer)), Optional.of(padded(condition)), "", "value"));
    broker.transactions().claim(root, padded(claim), waitingForLeader()).join();
    Grant old = Grant.newBuilder().setTopic("padded").setTopicId(topicId).build();
    Grant grant =
        join(padded(heartbeat("padded-group", "padded").toBuilder().addReleased(old).build()));
    var commit = commit("padded-group", grant).setTransaction(ending(claim).getTransaction());
    broker.groups().commitOffsets(root, padded(commit.build()), none()).join();
    broker.transactions().end(root, padded(ending(claim)), none()).join();
    var leave = LeaveGroupRequest.newBuilder().setGroup("padded-group").setMemberId("member");
    broker.groups().leave(root, padded(leave.build()), none()).join();
    var open = SetRestoringRequest.newBuilder().setTopic("padded").setTopicId(topicId);
    broker.restore().setRestoring(root, padded(open.build()), none()).join();

    assertThat(isInJournal("padded-group")).isTrue();
    assertThat(isInJournal(UNKNOWN_FIELD)).isFalse();
  }

  @Test
  void aFollowerWithoutARelayRefusesAndItsRoutesNameTheLeader() throws IOException {
    try (LocalCluster pair = unstarted(2);
        Node first = Node.startWithoutListeners(pair.config("n1"));
        Node second = Node.startWithoutListeners(pair.config("n2"))) {
      CompletableFuture.allOf(first.ready(), second.ready()).join();
      Map<String, Broker> brokers = Map.of("n1", first.broker(), "n2", second.broker());
      Map<String, Session> sessions =
          Maps.transformValues(
              brokers, each -> sessionOf(each, Optional.empty(), Optional.empty()));
      var topic = CreateTopicRequest.newBuilder().setName("single").setReplicas(1).build();
      String controller =
          first.broker().cluster().describe(sessions.get("n1")).join().getController();
      brokers.get(controller).topics().create(sessions.get(controller), topic, none()).join();
      String leader = awaitLeader(first.broker(), sessions.get("n1"), "single");
      String other = pair.namesExcept(leader).get(0);

      assertThat(awaitLeader(brokers.get(other), sessions.get(other), "single")).isEqualTo(leader);
      assertThat(
              refusalOf(
                  brokers
                          .get(other)
                          .produce()
                          .write(sessions.get(other), write("single", "value"), none())
                      ::join))
          .returns(REASON_NOT_LEADER, ErrorDetail::getReason)
          .returns(OUTCOME_NOT_WRITTEN, ErrorDetail::getOutcome)
          .returns(leader, refusal -> refusal.getLeader().getNode());
    }
  }

  private static ErrorDetail refusalOf(ThrowingCallable call) {
    Throwable failure = catchThrowable(call);
    assertThat(failure).as("the call's failure").isNotNull();
    assertThat(Futures.cause(failure)).isInstanceOf(ApiException.class);
    return ((ApiException) Futures.cause(failure)).detail();
  }

  private static LocalCluster unstarted(int size) {
    return new LocalCluster(size, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL);
  }

  private static Session sessionOf(
      Broker broker, Optional<CertificateIdentity> certificate, Optional<String> authorization) {
    AccessControl access = broker.accessControl();
    Caller caller =
        access
            .authenticator()
            .identify(new ConnectionOrigin("127.0.0.1", certificate), authorization);
    return access.sessionOf(caller, OpenAccess.TEST);
  }

  private Session sessionWith(CreateTokenResponse token) {
    return sessionOf(broker, Optional.empty(), Optional.of("Bearer " + token.getToken()));
  }

  /** A token of a new caller that may read the topic. */
  private CreateTokenResponse admit(String caller, String topic) {
    Rule rule =
        Rule.newBuilder().setRight(RIGHT_READ).setKind(RESOURCE_KIND_TOPIC).setName(topic).build();
    broker
        .access()
        .addRule(root, AddRuleRequest.newBuilder().setCaller(caller).setRule(rule).build(), none())
        .join();
    return broker
        .access()
        .createToken(root, CreateTokenRequest.newBuilder().setCaller(caller).build(), none())
        .join();
  }

  /** Returns its id. */
  private String createTopic(String name) {
    var request = CreateTopicRequest.newBuilder().setName(name).build();
    String id = broker.topics().create(root, request, none()).join().getTopic().getId();
    awaitLeader(broker, root, name);
    return id;
  }

  private static String awaitLeader(Broker broker, Session session, String topic) {
    return eventually()
        .until(
            () ->
                broker
                    .routes()
                    .of(session, List.of(topic))
                    .join()
                    .getTopics(0)
                    .getPartitions(0)
                    .getLeader(),
            leader -> !leader.isEmpty());
  }

  private static Write write(String topic, String... values) {
    return write(topic, Optional.empty(), Optional.empty(), "", values);
  }

  private static Write write(
      String topic,
      Optional<ProducerSequence> producer,
      Optional<Condition> condition,
      String transactionalId,
      String... values) {
    RecordList.Builder records = RecordList.newBuilder();
    Stream.of(values).map(PlainCalls::record).forEach(records::addRecords);
    EncodedBatch batch =
        Batches.encode(records.build().toByteString(), values.length, Compression.COMPRESSION_NONE);
    return new Write(
        topic,
        "",
        OptionalInt.of(0),
        List.of(),
        Optional.of(batch),
        producer,
        condition,
        transactionalId,
        Acks.ACKS_MAJORITY,
        EnlistMode.NATIVE,
        batch.getSerializedSize());
  }

  private WriteResult produce(Session session, Write write) {
    return broker.produce().write(session, write, waitingForLeader()).join();
  }

  private CompletableFuture<Page> fetch(
      Session session, String topic, long offset, ReadOptions options, int maxWaitMs) {
    Position position = Position.newBuilder().setTopic(topic).setOffset(offset).build();
    return broker
        .fetch()
        .read(session, new Fetch(position, options, maxWaitMs, "", ""), none())
        .thenApply(
            page -> {
              page.release().run();
              return page.value();
            });
  }

  private List<String> valuesIn(String topic) {
    return PlainCalls.values(fetch(root, topic, 0, DECODED, 0).join().records());
  }

  private static HeartbeatRequest heartbeat(String group, String topic) {
    return HeartbeatRequest.newBuilder()
        .setGroup(group)
        .setMemberId("member")
        .setJoin(true)
        .addTopics(topic)
        .build();
  }

  private Grant join(HeartbeatRequest heartbeat) {
    return eventually()
        .until(
            () -> broker.groups().heartbeat(root, heartbeat, waitingForLeader()).join(),
            response -> response.getAssignedCount() == 1)
        .getAssigned(0);
  }

  /** With a relay the broker waits out an election. On a single node it never needs one. */
  private static <R> Relay<R> waitingForLeader() {
    return target -> CompletableFuture.failedFuture(new AssertionError(target));
  }

  private static CommitOffsetsRequest.Builder commit(String group, Grant grant) {
    var commit =
        CommitOffsetsRequest.newBuilder().setGroup(group).setMemberId("member").setSequence(1);
    commit
        .addOffsetsBuilder()
        .setGrant(grant.getNumber())
        .getPositionBuilder()
        .setTopic(grant.getTopic())
        .setTopicId(grant.getTopicId())
        .setOffset(1)
        .setCursor(Cursor.getDefaultInstance());
    return commit;
  }

  private ClaimTransactionalIdRequest claim(String id) {
    long producerId = broker.produce().register(root, none()).join().getProducerId();
    return ClaimTransactionalIdRequest.newBuilder()
        .setTransactionalId(id)
        .setProducerId(producerId)
        .build();
  }

  private static EndTransactionRequest ending(ClaimTransactionalIdRequest claim) {
    var transaction =
        Transaction.newBuilder()
            .setTransactionalId(claim.getTransactionalId())
            .setProducerId(claim.getProducerId());
    return EndTransactionRequest.newBuilder().setTransaction(transaction).setCommit(true).build();
  }

  /** With an unknown field in it, and in each message within it. */
  @SuppressWarnings("unchecked") // A builder builds its own type.
  private static <M extends Message> M padded(M message) {
    Message.Builder copy = message.toBuilder();
    message
        .getAllFields()
        .forEach(
            (field, value) -> {
              if (value instanceof Message inner) {
                copy.setField(field, padded(inner));
              } else if (field.getType() == FieldDescriptor.Type.MESSAGE) {
                copy.setField(field, Lists.transform((List<Message>) value, BrokerTest::padded));
              }
            });
    var unknown =
        UnknownFieldSet.Field.newBuilder()
            .addLengthDelimited(ByteString.copyFromUtf8(UNKNOWN_FIELD));
    return (M)
        copy.setUnknownFields(UnknownFieldSet.newBuilder().addField(999, unknown.build()).build())
            .build();
  }

  private boolean isInJournal(String text) throws IOException {
    for (Path file :
        MoreFiles.fileTraverser()
            .breadthFirst(configs.config("n1").dataDirectory().resolve("journal"))) {
      if (Files.isRegularFile(file) && Files.readString(file, ISO_8859_1).contains(text)) {
        return true;
      }
    }
    return false;
  }
}
