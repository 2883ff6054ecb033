package dev.lockstep.server.listener.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.lockstep.server.PlainCalls;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.AlterConfigsOptions;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.CreatePartitionsOptions;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.common.TopicCollection;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** Creating, configuring and deleting topics. */
abstract class TopicAdminCases extends WithKafkaAdmin {
  @Test
  void aTopicIsCreatedGrownTrimmedAndDeleted() throws Exception {
    var created =
        admin.createTopics(List.of(new NewTopic("orders", Optional.empty(), Optional.empty())));
    assertThat(created.numPartitions("orders").get()).isEqualTo(1);
    assertThat(created.replicationFactor("orders").get()).isEqualTo(3);
    assertRefused(
        create(new NewTopic("orders", 1, (short) 1)), Errors.TOPIC_ALREADY_EXISTS, "orders");

    admin
        .createPartitions(
            Map.of("orders", NewPartitions.increaseTo(3)),
            new CreatePartitionsOptions().validateOnly(true))
        .all()
        .get();
    admin.createPartitions(Map.of("orders", NewPartitions.increaseTo(2))).all().get();
    assertRefused(
        admin.createPartitions(Map.of("orders", NewPartitions.increaseTo(2))).all(),
        Errors.INVALID_PARTITIONS,
        "has 2 partitions");

    var partition = new TopicPartition("orders", 0);
    cluster.log("n1").produce(PlainCalls.batch("orders", "a", "b").build());
    assertThat(
            admin
                .describeLogDirs(List.of(1))
                .allDescriptions()
                .get()
                .get(1)
                .get("any")
                .replicaInfos())
        .containsKey(partition);
    assertRefused(
        admin.deleteRecords(Map.of(partition, RecordsToDelete.beforeOffset(3))).all(),
        Errors.OFFSET_OUT_OF_RANGE,
        "");
    assertThat(
            admin
                .deleteRecords(Map.of(partition, RecordsToDelete.beforeOffset(-1)))
                .lowWatermarks()
                .get(partition)
                .get()
                .lowWatermark())
        .isEqualTo(2);

    var byId = TopicCollection.ofTopicIds(List.of(created.topicId("orders").get()));
    admin.deleteTopics(byId).all().get();
    assertRefused(admin.deleteTopics(byId).all(), Errors.UNKNOWN_TOPIC_ID, "");
    assertRefused(
        admin.deleteTopics(List.of("orders")).all(), Errors.UNKNOWN_TOPIC_OR_PARTITION, "orders");
  }

  @Test
  void aTopicThatIsRefusedOrOnlyValidatedIsNotCreated() throws Exception {
    assertRefused(create(new NewTopic("a b", 1, (short) 1)), Errors.INVALID_TOPIC_EXCEPTION, "a b");
    assertRefused(create(new NewTopic("absent", 0, (short) 1)), Errors.INVALID_PARTITIONS, "is 0");
    assertRefused(
        create(new NewTopic("absent", 1, (short) 4)), Errors.INVALID_REPLICATION_FACTOR, "3 nodes");
    Map.of(
            "message.timestamp.type",
            "LogAppendTime",
            "compression.type",
            "zstd",
            "remote.storage.enable",
            "true",
            "unclean.leader.election.enable",
            "true",
            "min.insync.replicas",
            "3",
            "segment.bytes",
            "large",
            "no.such.setting",
            "1")
        .forEach(
            (name, value) ->
                assertRefused(
                    create(new NewTopic("absent", 1, (short) 3).configs(Map.of(name, value))),
                    Errors.INVALID_CONFIG,
                    name));
    admin
        .createTopics(
            List.of(new NewTopic("absent", 1, (short) 3)),
            new CreateTopicsOptions().validateOnly(true))
        .all()
        .get();

    assertThat(admin.listTopics().names().get()).doesNotContain("absent");
  }

  @Test
  void aValidationOfManyTopicsListsTheConfigsOfOnlyTheFirst() throws Exception {
    List<NewTopic> topics =
        IntStream.range(0, 200)
            .mapToObj(number -> new NewTopic("draft" + number, 1, (short) 1))
            .toList();

    var validated = admin.createTopics(topics, new CreateTopicsOptions().validateOnly(true));

    validated.all().get();
    assertThat(topics)
        .filteredOn(topic -> catchThrowable(validated.config(topic.name())::get) == null)
        .hasSize(128);
  }

  @Test
  void settingsAreDescribedAsTheyHoldHere() throws Exception {
    create(
            new NewTopic("changelog", 1, (short) 3)
                .configs(
                    Map.of(
                        "retention.ms",
                        "60000",
                        "message.timestamp.type",
                        "CreateTime",
                        "min.insync.replicas",
                        "1",
                        "flush.ms",
                        "1000")))
        .get();
    var topic = new ConfigResource(ConfigResource.Type.TOPIC, "changelog");
    assertThat(configOf(topic).get("retention.ms").source())
        .isEqualTo(ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG);
    assertThat(configOf(topic).get("min.insync.replicas").value()).isEqualTo("2");
    assertThat(configOf(topic).get("flush.ms").value()).isEqualTo("0");

    admin
        .incrementalAlterConfigs(
            Map.of(
                topic,
                List.of(
                    new AlterConfigOp(
                        new ConfigEntry("cleanup.policy", "compact"), AlterConfigOp.OpType.APPEND),
                    new AlterConfigOp(
                        new ConfigEntry("retention.ms", null), AlterConfigOp.OpType.DELETE),
                    new AlterConfigOp(
                        new ConfigEntry("segment.ms", null), AlterConfigOp.OpType.DELETE))))
        .all()
        .get();
    admin
        .incrementalAlterConfigs(
            Map.of(
                topic,
                List.of(
                    new AlterConfigOp(
                        new ConfigEntry("retention.ms", "5"), AlterConfigOp.OpType.SET))),
            new AlterConfigsOptions().validateOnly(true))
        .all()
        .get();

    assertThat(configOf(topic).get("cleanup.policy").value()).isEqualTo("compact,delete");
    assertThat(configOf(topic).get("retention.ms").isDefault()).isTrue();
    assertThat(
            configOf(new ConfigResource(ConfigResource.Type.BROKER, "2"))
                .get("default.replication.factor")
                .value())
        .isEqualTo("3");
    assertThat(admin.describeCluster().nodes().get())
        .extracting(node -> node.id())
        .containsExactlyInAnyOrder(1, 2, 3);
  }

  private static Config configOf(ConfigResource resource) throws Exception {
    return admin.describeConfigs(List.of(resource)).values().get(resource).get();
  }
}
