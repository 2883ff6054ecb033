package dev.lockstep.server.listener.kafka;

import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.CREATE;
import static dev.lockstep.client.admin.AccessRule.Right.WRITE;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.client.admin.AccessRule.onGroup;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSet;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.AuditEvent;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.listener.kafka.KafkaSamples.Form;
import dev.lockstep.server.security.AuditTrail;
import dev.lockstep.server.security.Tokens;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sends every request that the node advertises, and looks for it in the audit log. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class KafkaAuditTest {
  /** In an order in which each succeeds. No other request may record a change. */
  private static final ImmutableMap<ApiKeys, String> CHANGES =
      ImmutableMap.<ApiKeys, String>builder()
          .put(ApiKeys.CREATE_TOPICS, "CreateTopic")
          .put(ApiKeys.CREATE_PARTITIONS, "AddPartitions")
          .put(ApiKeys.ALTER_CONFIGS, "AlterTopic")
          .put(ApiKeys.INCREMENTAL_ALTER_CONFIGS, "AlterTopic")
          .put(ApiKeys.ALTER_PARTITION_REASSIGNMENTS, "MovePartition")
          .put(ApiKeys.DELETE_RECORDS, "Trim")
          .put(ApiKeys.OFFSET_COMMIT, "ResetOffsets")
          .put(ApiKeys.OFFSET_DELETE, "DeleteOffsets")
          .put(ApiKeys.DELETE_GROUPS, "DeleteGroup")
          .put(ApiKeys.CREATE_ACLS, "AddRule")
          .put(ApiKeys.DELETE_ACLS, "RemoveRule")
          .put(ApiKeys.ALTER_CLIENT_QUOTAS, "SetQuota")
          .put(ApiKeys.DELETE_TOPICS, "DeleteTopic")
          .buildOrThrow();

  /** They would make the connection somebody else's. */
  private static final ImmutableSet<ApiKeys> SIGN_IN =
      ImmutableSet.of(ApiKeys.SASL_HANDSHAKE, ApiKeys.SASL_AUTHENTICATE);

  @AutoClose private final SecureKafkaNode node = new SecureKafkaNode();

  @Test
  void everyRefusalIsRecorded() throws Exception {
    var samples = samplesOn("ledger", node.admin().createTopic(NewTopic.named("ledger")).id());
    node.admit("outsider", onTopic(CREATE, "own"));
    RawClient outsider = node.connect(node.certificateOf("outsider"));
    var trail = new AuditTrail(node.admin(), "n1");
    var softly = new SoftAssertions();
    var refused = new ArrayList<ApiKeys>();

    for (var served : newestVersions(outsider).entrySet()) {
      ApiKeys key = served.getKey();
      short version = served.getValue();
      ApiMessage answer =
          outsider.call(samples.of(key, version, Form.BY_NAME), version, ApiMessage.class);
      List<AuditEvent> events = trail.news();
      if (RawClient.errorsIn(answer, version).stream()
          .anyMatch(error -> error.name().endsWith("AUTHORIZATION_FAILED"))) {
        refused.add(key);
        softly
            .assertThat(events)
            .extracting(
                AuditEvent::outcome,
                AuditEvent::caller,
                AuditEvent::source,
                AuditEvent::protocol,
                AuditEvent::action)
            .contains(tuple("refused", "outsider", "127.0.0.1", "kafka", key.name));
      }
    }
    softly.assertAll();
    assertThat(refused).hasSizeGreaterThan(30).containsAll(CHANGES.keySet());
  }

  @Test
  void soIsThatOfOneTopicsOffsetsOrOfANodesSettings() throws Exception {
    var samples = samplesOn("hidden", node.admin().createTopic(NewTopic.named("hidden")).id());
    node.admin().groups().reset(samples.group(), Map.of(new TopicPartition("hidden", 0), 0L));
    node.admit("insider", onGroup(WRITE, samples.group()));
    RawClient insider = node.connect(node.certificateOf("insider"));
    var trail = new AuditTrail(node.admin(), "n1");
    var alter = new IncrementalAlterConfigsRequestData();
    alter
        .resources()
        .add(
            new IncrementalAlterConfigsRequestData.AlterConfigsResource()
                .setResourceType(ConfigResource.Type.BROKER.id())
                .setResourceName("1"));

    insider.call(samples.of(ApiKeys.OFFSET_FETCH, (short) 8, Form.BY_NAME), 8, ApiMessage.class);
    insider.call(alter, 1, ApiMessage.class);

    assertThat(trail.news())
        .extracting(AuditEvent::outcome, AuditEvent::caller, AuditEvent::action)
        .contains(
            tuple("refused", "insider", "OffsetFetch"),
            tuple("refused", "insider", "IncrementalAlterConfigs"));
  }

  @Test
  void everyChangeIsRecordedAndNoOtherRequestIs() throws Exception {
    node.admit("operator", onCluster(ADMIN));
    RawClient operator = node.connect(node.certificateOf("operator"));
    Map<ApiKeys, Short> versions = newestVersions(operator);
    var trail = new AuditTrail(node.admin(), "n1");
    var softly = new SoftAssertions();

    KafkaSamples samples = samplesOn("orders", UUID.randomUUID().toString());
    for (var change : CHANGES.entrySet()) {
      ApiKeys key = change.getKey();
      short version = versions.remove(key);
      ApiMessage answer =
          operator.call(valid(samples.of(key, version, Form.BY_NAME)), version, ApiMessage.class);
      softly
          .assertThat(changesIn(trail))
          .as("%s", answer)
          .extracting(
              AuditEvent::outcome,
              AuditEvent::caller,
              AuditEvent::source,
              AuditEvent::protocol,
              AuditEvent::action)
          .containsExactly(tuple("changed", "operator", "127.0.0.1", "kafka", change.getValue()));
      if (key == ApiKeys.CREATE_TOPICS) {
        samples = samplesOn("orders", node.admin().describeTopic("orders").topic().id());
      }
    }

    // The sample names a member that is not the connection's, which is a removal: see below.
    versions.remove(ApiKeys.LEAVE_GROUP);
    samples = samplesOn("prices", node.admin().createTopic(NewTopic.named("prices")).id());
    for (var other : versions.entrySet()) {
      short version = other.getValue();
      operator.call(samples.of(other.getKey(), version, Form.BY_NAME), version, ApiMessage.class);
      softly.assertThat(changesIn(trail)).as(other.getKey().name).isEmpty();
    }
    softly.assertAll();
  }

  @Test
  void theRemovalOfAMemberIsRecordedAndItsOwnLeavingIsNot() throws Exception {
    node.admit("warden", onGroup(WRITE, "shift"));
    RawClient member = node.connect(node.certificateOf("warden"));
    RawClient warden = node.connect(node.certificateOf("warden"));
    var trail = new AuditTrail(node.admin(), "n1");

    leaveShift(member, joinShift(member));
    String removed = joinShift(member);
    // Speaking for a member does not make it one's own.
    var heartbeat = new HeartbeatRequestData().setGroupId("shift").setMemberId(removed);
    heartbeat.setGenerationId(rejoinShift(warden, removed).generationId());
    assertThat(warden.call(heartbeat, 3, HeartbeatResponseData.class).errorCode()).isZero();
    leaveShift(warden, removed);

    assertThat(trail.news())
        .filteredOn(
            event -> event.action().equals("RemoveMember") && event.caller().equals("warden"))
        .singleElement()
        .satisfies(
            event -> assertThat(event.outcome()).isEqualTo("changed"),
            event -> assertThat(event.request()).contains("shift", removed));
  }

  private static JoinGroupResponseData rejoinShift(RawClient client, String memberId)
      throws IOException {
    var join =
        new JoinGroupRequestData()
            .setGroupId("shift")
            .setMemberId(memberId)
            .setProtocolType("work")
            .setSessionTimeoutMs(300_000)
            .setRebalanceTimeoutMs(300_000);
    join.protocols().add(new JoinGroupRequestData.JoinGroupRequestProtocol().setName("any"));
    return client.call(join, 5, JoinGroupResponseData.class);
  }

  private static String joinShift(RawClient client) throws IOException {
    // The first of these creates the coordinators.
    await()
        .atMost(LocalCluster.PATIENCE)
        .until(
            () ->
                client
                        .call(
                            new FindCoordinatorRequestData().setKey("shift"),
                            3,
                            FindCoordinatorResponseData.class)
                        .errorCode()
                    == 0);
    String id =
        await()
            .atMost(LocalCluster.PATIENCE)
            .until(() -> rejoinShift(client, "").memberId(), given -> !given.isEmpty());
    assertThat(rejoinShift(client, id).errorCode()).isZero();
    return id;
  }

  private static void leaveShift(RawClient client, String memberId) throws IOException {
    var leave = new LeaveGroupRequestData().setGroupId("shift");
    leave.members().add(new LeaveGroupRequestData.MemberIdentity().setMemberId(memberId));
    assertThat(RawClient.errorsIn(client.call(leave, 5, ApiMessage.class), (short) 5))
        .containsOnly(Errors.NONE);
  }

  @Test
  void aTopicThatIsCreatedOnItsFirstUseIsRecorded() throws Exception {
    node.admit("pioneer", onTopic(ADMIN, "fresh"));
    var trail = new AuditTrail(node.admin(), "n1");
    node.producer(node.ssl(node.certificateOf("pioneer")))
        .send(new ProducerRecord<>("fresh", "first"))
        .get();

    assertThat(trail.news())
        .extracting(
            AuditEvent::outcome, AuditEvent::caller, AuditEvent::action, AuditEvent::request)
        .contains(tuple("changed", "pioneer", "CreateTopic", "name: \"fresh\""));
    node.closeClients();
  }

  @ParameterizedTest
  @ValueSource(strings = {"PLAIN", "SCRAM-SHA-256"})
  void aWrongPasswordIsAFailedSignIn(String mechanism) {
    String wrong = Tokens.create("");
    var trail = new AuditTrail(node.admin(), "n1");
    var producer =
        node.producer(node.sasl(node.anonymous(), mechanism, new NewToken("nobody", wrong)));
    assertThatThrownBy(() -> producer.partitionsFor("ledger")).hasMessageContaining("token");
    node.closeClients();

    assertThat(trail.news())
        .noneMatch(event -> event.toString().contains(wrong))
        .extracting(
            AuditEvent::outcome, AuditEvent::source, AuditEvent::protocol, AuditEvent::action)
        .contains(tuple("sign-in-failed", "127.0.0.1", "kafka", "SaslAuthenticate"));
  }

  @Test
  void soIsACertificateOfAnotherAuthority() throws Exception {
    var trail = new AuditTrail(node.admin(), "n1");
    RawClient forged = node.connect(node.selfSigned("operator"));
    assertThatThrownBy(() -> forged.call(new MetadataRequestData(), 12, MetadataResponseData.class))
        .isInstanceOf(IOException.class);

    await()
        .atMost(LocalCluster.PATIENCE)
        .until(
            () ->
                trail.news().stream()
                    .anyMatch(
                        event ->
                            event.outcome().equals("sign-in-failed")
                                && event.action().equals("Connection")));
  }

  private static List<AuditEvent> changesIn(AuditTrail trail) {
    return trail.news().stream()
        .filter(event -> event.caller().equals("operator") && !event.outcome().equals("refused"))
        .toList();
  }

  /** Where a plausible value is not enough for the change to be made. */
  private static ApiMessage valid(ApiMessage request) {
    if (request instanceof CreateTopicsRequestData create) {
      create.topics().forEach(topic -> topic.configs().clear());
    } else if (request instanceof AlterConfigsRequestData alter) {
      alter
          .resources()
          .forEach(topic -> topic.configs().forEach(setting -> setting.setValue("120000")));
    } else if (request instanceof DeleteRecordsRequestData trim) {
      trim.topics().get(0).partitions().get(0).setOffset(0);
    }
    return request;
  }

  private static KafkaSamples samplesOn(String topic, String id) {
    UUID parsed = UUID.fromString(id);
    return new KafkaSamples(
        topic,
        new Uuid(parsed.getMostSignificantBits(), parsed.getLeastSignificantBits()),
        topic + "-readers",
        "job",
        1);
  }

  private static Map<ApiKeys, Short> newestVersions(RawClient client) throws IOException {
    var versions = new EnumMap<ApiKeys, Short>(ApiKeys.class);
    client
        .call(new ApiVersionsRequestData(), 0, ApiVersionsResponseData.class)
        .apiKeys()
        .forEach(range -> versions.put(ApiKeys.forId(range.apiKey()), range.maxVersion()));
    versions.keySet().removeAll(SIGN_IN);
    return versions;
  }
}
