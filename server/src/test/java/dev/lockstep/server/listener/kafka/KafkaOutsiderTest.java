package dev.lockstep.server.listener.kafka;

import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.client.admin.AccessRule.onGroup;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.client.admin.AccessRule.onTransactionalId;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSet;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.GroupOverview;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.server.listener.kafka.KafkaSamples.Form;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A caller whose rights are all on other things sends every request that the node advertises. */
class KafkaOutsiderTest {
  private static final ImmutableList<String> SECRETS =
      ImmutableList.of("ledger", "auditors", "settlement", "treasurer", "balance");

  /** They would make the connection somebody else's. */
  private static final ImmutableSet<ApiKeys> SIGN_IN =
      ImmutableSet.of(ApiKeys.SASL_HANDSHAKE, ApiKeys.SASL_AUTHENTICATE);

  /** They name nothing to refuse, and tell only what the caller may know. */
  private static final ImmutableSet<ApiKeys> OPEN_TO_ALL =
      ImmutableSet.of(
          ApiKeys.API_VERSIONS,
          ApiKeys.DESCRIBE_CLUSTER,
          ApiKeys.LIST_GROUPS,
          ApiKeys.LIST_TRANSACTIONS,
          ApiKeys.LIST_CONFIG_RESOURCES);

  private record Answer(String text, Set<Errors> errors) {}

  @AutoClose private final SecureKafkaNode node = new SecureKafkaNode();
  private final SoftAssertions softly = new SoftAssertions();

  @Test
  void noRequestRevealsOrChangesAnything() throws Exception {
    node.admin().createTopic(NewTopic.named("ledger").withPartitions(1));
    node.admit("treasurer", onCluster(ADMIN));
    node.admit(
        "outsider", onTopic(ADMIN, "own"), onGroup(ADMIN, "own"), onTransactionalId(ADMIN, "own"));
    KafkaProducer<String, String> settlement = openTransactionAndCommitOffset();
    var real = new KafkaSamples("ledger", topicId(), "auditors", "settlement", producerId());
    var absent = new KafkaSamples("none", real.topicId(), "nobody", "never", real.producerId());
    List<Object> before = state();

    RawClient outsider = node.connect(node.certificateOf("outsider"));
    var advertised = outsider.call(new ApiVersionsRequestData(), 0, ApiVersionsResponseData.class);
    assertThat(advertised.apiKeys()).hasSizeGreaterThan(20);
    for (ApiVersion range : advertised.apiKeys()) {
      ApiKeys key = ApiKeys.forId(range.apiKey());
      for (int version = Math.max(range.minVersion(), key.oldestVersion());
          version <= range.maxVersion() && !SIGN_IN.contains(key);
          version++) {
        check(outsider, key, (short) version, real, absent);
      }
    }

    softly.assertThat(state()).isEqualTo(before);
    softly.assertAll();
    settlement.commitTransaction();
  }

  private void check(
      RawClient outsider, ApiKeys key, short version, KafkaSamples real, KafkaSamples absent)
      throws IOException {
    for (Form form : Form.values()) {
      ApiMessage request = real.of(key, version, form);
      String what = "Version %s of %s".formatted(version, request);
      Answer answer = send(outsider, request, version);
      SECRETS.stream()
          .filter(secret -> !request.toString().contains(secret))
          .forEach(secret -> softly.assertThat(answer.text()).as(what).doesNotContain(secret));
      softly
          .assertThat(send(outsider, absent.of(key, version, form), version).errors())
          .as("%s, about things that do not exist", what)
          .isEqualTo(answer.errors());
      if (key == ApiKeys.DESCRIBE_LOG_DIRS && version < 3) {
        // These have no field for a refusal.
        softly.assertThat(answer.text()).as(what).contains("results=[]");
      } else if (form == Form.BY_NAME && !OPEN_TO_ALL.contains(key)) {
        softly
            .assertThat(answer.errors())
            .as(what)
            .anyMatch(error -> error.name().endsWith("AUTHORIZATION_FAILED"));
      }
    }
  }

  private static Answer send(RawClient client, ApiMessage request, short version)
      throws IOException {
    ApiMessage response = client.call(request, version, ApiMessage.class);
    return new Answer(response.toString(), RawClient.errorsIn(response, version));
  }

  private KafkaProducer<String, String> openTransactionAndCommitOffset() throws Exception {
    Map<String, Object> signIn = node.ssl(node.certificateOf("treasurer"));
    var producer = node.producer(signIn, "transactional.id", "settlement");
    producer.initTransactions();
    producer.beginTransaction();
    producer.send(new ProducerRecord<>("ledger", "credit")).get();
    node.consumer(signIn, "group.id", "auditors")
        .commitSync(Map.of(new TopicPartition("ledger", 0), new OffsetAndMetadata(0, "balance")));
    return producer;
  }

  private Uuid topicId() throws Exception {
    return node.connect(node.certificateOf("treasurer"))
        .call(new MetadataRequestData().setTopics(null), 12, MetadataResponseData.class)
        .topics()
        .find("ledger")
        .topicId();
  }

  private long producerId() {
    return node.admin().transactions().list().get(0).producerId();
  }

  private List<Object> state() {
    Admin admin = node.admin();
    var partition = admin.describeTopic("ledger").partitions().get(0);
    return List.of(
        admin.listTopics(),
        partition.startOffset(),
        partition.endOffset(),
        admin.groups().list().stream().map(GroupOverview::name).toList(),
        admin.groups().offsets("auditors"),
        admin.groups().describe("auditors").members(),
        admin.transactions().list().size(),
        admin.access().list());
  }
}
