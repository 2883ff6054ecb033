package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.util.Collections.nCopies;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import dev.lockstep.server.PlainCalls;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.AlterConfigsOptions;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.CreatePartitionsOptions;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.DescribeProducersOptions;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.ListGroupsOptions;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.ProducerState;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionListing;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.GroupType;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicCollection;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.NoReassignmentInProgressException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterConfigsRequestData.AlterConfigsResource;
import org.apache.kafka.common.message.AlterConfigsRequestData.AlterableConfig;
import org.apache.kafka.common.message.AlterConfigsResponseData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignablePartition;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignableTopic;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsResponseData;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsPartition;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsTopic;
import org.apache.kafka.common.message.DeleteRecordsResponseData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.ElectLeadersRequestData;
import org.apache.kafka.common.message.ElectLeadersRequestData.TopicPartitions;
import org.apache.kafka.common.message.ElectLeadersResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.DeleteAclsRequest;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Administration through Kafka's own admin client. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class KafkaAdminTest extends OnKafkaCluster {
  private static Admin admin;

  @BeforeAll
  static void connect() {
    admin = Admin.create(settingsWith());
  }

  @AfterAll
  static void disconnect() {
    admin.close(Duration.ZERO);
  }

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

  @ParameterizedTest
  @EnumSource(names = {"CLASSIC", "CONSUMER"})
  void aGroupIsShownAndCanBeDeletedOnceItIsEmpty(GroupType type) throws Exception {
    var partition = new TopicPartition(newTopic(1), 0);
    String group = "readers " + type;
    try (KafkaConsumer<String, String> member =
        consumer("group.id", group, "group.protocol", type.name(), "client.id", "reader")) {
      member.subscribe(List.of(partition.topic()));
      await()
          .pollInSameThread()
          .atMost(PATIENCE)
          .until(
              () -> member.poll(Duration.ofMillis(50)).isEmpty() && !member.assignment().isEmpty());
      member.commitSync(Map.of(partition, new OffsetAndMetadata(0)));

      ConsumerGroupDescription described =
          admin.describeConsumerGroups(List.of(group)).all().get().get(group);
      assertThat(described.type()).isEqualTo(type);
      assertThat(described.members())
          .extracting(MemberDescription::clientId, each -> each.assignment().topicPartitions())
          .containsExactly(tuple("reader", Set.of(partition)));
      assertThat(admin.listGroups(new ListGroupsOptions().withTypes(Set.of(type))).all().get())
          .extracting(GroupListing::groupId)
          .containsExactly(group);
      assertRefused(admin.deleteConsumerGroups(List.of(group)).all(), Errors.NON_EMPTY_GROUP, "");
      assertRefused(
          admin.deleteConsumerGroupOffsets(group, Set.of(partition)).all(),
          Errors.GROUP_SUBSCRIBED_TO_TOPIC,
          "");
    }

    admin.deleteConsumerGroupOffsets(group, Set.of(partition)).all().get();
    assertThat(admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get())
        .isEmpty();
    admin.deleteConsumerGroups(List.of(group)).all().get();
    assertRefused(
        admin.describeConsumerGroups(List.of(group)).all(), Errors.GROUP_ID_NOT_FOUND, "");
  }

  @Test
  void anOpenTransactionShowsAtItsCoordinatorAndItsPartition() throws Exception {
    var partition = new TopicPartition(newTopic(1), 0);
    KafkaProducer<String, String> producer = producer("transactional.id", "billing");
    producer.initTransactions();
    producer.beginTransaction();
    var unused = producer.send(new ProducerRecord<>(partition.topic(), "first"));
    producer.commitTransaction();
    producer.beginTransaction();
    producer.send(new ProducerRecord<>(partition.topic(), "second")).get();

    TransactionDescription open =
        admin.describeTransactions(List.of("billing")).description("billing").get();
    assertThat(open.state()).isEqualTo(TransactionState.ONGOING);
    assertThat(open.topicPartitions()).containsExactly(partition);
    assertThat(
            admin
                .describeProducers(List.of(partition))
                .partitionResult(partition)
                .get()
                .activeProducers())
        .extracting(
            ProducerState::producerId,
            ProducerState::producerEpoch,
            ProducerState::currentTransactionStartOffset)
        .containsExactly(tuple(open.producerId(), open.producerEpoch(), OptionalLong.of(1)));
    var atFollower = new DescribeProducersOptions().brokerId(replicasOf(partition).get(1));
    assertThat(
            admin
                .describeProducers(List.of(partition), atFollower)
                .partitionResult(partition)
                .get()
                .activeProducers())
        .allMatch(state -> state.producerId() == open.producerId());
    assertThat(
            admin
                .listTransactions(
                    new ListTransactionsOptions().filterOnTransactionalIdPattern("bill.*"))
                .all()
                .get())
        .containsExactly(
            new TransactionListing("billing", open.producerId(), TransactionState.ONGOING));
    assertThat(
            admin
                .listTransactions(
                    new ListTransactionsOptions().filterStates(List.of(TransactionState.EMPTY)))
                .all()
                .get())
        .isEmpty();
    assertRefused(
        admin.describeTransactions(List.of("unknown")).all(),
        Errors.TRANSACTIONAL_ID_NOT_FOUND,
        "");
  }

  @Test
  void aReassignmentChoosesThePreferredLeaderAndAnElectionInstallsIt() throws Exception {
    var partition = new TopicPartition(newTopic(1), 0);
    List<Integer> reversed = Lists.reverse(replicasOf(partition));

    reassign(Map.of(partition, reversed)).get();
    await()
        .atMost(PATIENCE)
        .until(
            () ->
                admin.listPartitionReassignments().reassignments().get().isEmpty()
                    && replicasOf(partition).equals(reversed));
    assertThat(admin.electLeaders(ElectionType.PREFERRED, null).partitions().get().values())
        .allMatch(Optional::isEmpty);

    assertThat(cluster.awaitLeader(partition.topic(), 0)).isEqualTo("n" + reversed.get(0));
    assertRefused(
        admin.electLeaders(ElectionType.UNCLEAN, Set.of(partition)).all(),
        Errors.POLICY_VIOLATION,
        "lockstep cluster recover");
    assertRefused(
        reassign(Map.of(partition, List.of(1, 2))),
        Errors.INVALID_REPLICATION_FACTOR,
        "--replicas");
    assertRefused(
        reassign(Map.of(partition, List.of(1, 2, 9))),
        Errors.INVALID_REPLICA_ASSIGNMENT,
        "no node");
    assertRefused(
        admin.alterPartitionReassignments(Map.of(partition, Optional.empty())).all(),
        Errors.NO_REASSIGNMENT_IN_PROGRESS,
        "");
  }

  @Test
  void replicasMoveWhereTheyAreToldUnlessTheClusterWouldUndoIt() throws Exception {
    create(new NewTopic("single", 3, (short) 1)).get();
    List<TopicPartition> partitions =
        IntStream.range(0, 3).mapToObj(number -> new TopicPartition("single", number)).toList();
    cluster.log("n1").produce(PlainCalls.batch("single", "kept").build());
    var rotated = new HashMap<TopicPartition, List<Integer>>();
    for (TopicPartition partition : partitions) {
      rotated.put(partition, List.of(replicasOf(partition).get(0) % 3 + 1));
    }

    assertRefused(
        reassign(Maps.toMap(partitions, partition -> List.of(1))),
        Errors.INVALID_REPLICA_ASSIGNMENT,
        "would undo");
    reassign(rotated).get();

    for (TopicPartition partition : partitions) {
      await().atMost(PATIENCE).until(() -> replicasOf(partition).equals(rotated.get(partition)));
    }
    assertThat(readToEnd("single")).extracting(ConsumerRecord::value).containsExactly("kept");
  }

  @Test
  void theAclsOfAProducerAndAConsumerAreAddedAndRemoved() throws Exception {
    var topics = new ResourcePattern(ResourceType.TOPIC, "orders.", PatternType.PREFIXED);
    var input = new ResourcePattern(ResourceType.TOPIC, "carts", PatternType.LITERAL);
    var group = new ResourcePattern(ResourceType.GROUP, "billing", PatternType.LITERAL);
    var job = new ResourcePattern(ResourceType.TRANSACTIONAL_ID, "job", PatternType.LITERAL);
    var whole = new ResourcePattern(ResourceType.CLUSTER, "kafka-cluster", PatternType.LITERAL);
    List<AclBinding> stored =
        List.of(
            allow(topics, AclOperation.WRITE),
            allow(topics, AclOperation.CREATE),
            allow(job, AclOperation.WRITE),
            allow(input, AclOperation.READ),
            allow(group, AclOperation.READ));
    List<AclBinding> implied =
        List.of(
            allow(topics, AclOperation.DESCRIBE),
            allow(job, AclOperation.DESCRIBE),
            allow(input, AclOperation.DESCRIBE),
            allow(whole, AclOperation.IDEMPOTENT_WRITE));
    List<AclBinding> all = Stream.concat(implied.stream(), stored.stream()).toList();
    assertRefused(
        admin.createAcls(implied.subList(0, 1)).all(), Errors.INVALID_REQUEST, "DESCRIBE");

    // As kafka-acls sends them: a request for each resource.
    for (var ofResource : Multimaps.index(all, AclBinding::pattern).asMap().values()) {
      admin.createAcls(ofResource).all().get();
    }

    assertThat(admin.describeAcls(AclBindingFilter.ANY).values().get())
        .containsExactlyInAnyOrderElementsOf(stored);
    assertThat(admin.deleteAcls(List.of(allow(topics, AclOperation.READ).toFilter())).all().get())
        .isEmpty();
    assertThat(admin.deleteAcls(Lists.transform(all, AclBinding::toFilter)).all().get())
        .containsExactlyInAnyOrderElementsOf(stored);
    assertThat(admin.describeAcls(AclBindingFilter.ANY).values().get()).isEmpty();
  }

  @Test
  void aFilterWithAnUnknownOperationIsRefused() throws Exception {
    var filter = DeleteAclsRequest.deleteAclsFilter(AclBindingFilter.ANY).setOperation((byte) 99);
    var request = new DeleteAclsRequestData().setFilters(List.of(filter));

    assertThat(connectTo("n1").call(request, 3, DeleteAclsResponseData.class).filterResults())
        .extracting(answer -> Errors.forCode(answer.errorCode()))
        .containsExactly(Errors.INVALID_REQUEST);
  }

  private static AclBinding allow(ResourcePattern resource, AclOperation operation) {
    return new AclBinding(
        resource, new AccessControlEntry("User:shop", "*", operation, AclPermissionType.ALLOW));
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
  void aCancellationSucceedsOnlyIfTheReplicasStayAsTheyWere() throws Exception {
    create(new NewTopic("pair", 1, (short) 2)).get();
    var partition = new TopicPartition("pair", 0);
    List<Integer> before = replicasOf(partition);
    int newcomer = 1 + 2 + 3 - before.get(0) - before.get(1);
    reassign(Map.of(partition, List.of(before.get(1), newcomer))).get();

    Throwable refusal =
        catchThrowable(
            admin.alterPartitionReassignments(Map.of(partition, Optional.empty())).all()::get);

    // The cancellation races with the move. One that has timed out promises nothing.
    if (refusal == null) {
      await()
          .atMost(PATIENCE)
          .until(() -> admin.listPartitionReassignments().reassignments().get().isEmpty());
      await().atMost(PATIENCE).until(() -> replicasOf(partition), before::equals);
    } else if (refusal.getCause() instanceof NoReassignmentInProgressException) {
      await().atMost(PATIENCE).until(() -> replicasOf(partition).contains(newcomer));
    } else {
      assertThat(refusal).cause().isInstanceOf(RetriableException.class);
    }
    admin.deleteTopics(List.of("pair")).all().get();
  }

  @Test
  void whatIsNamedTwiceIsAnsweredOnceAndNotChanged() throws Exception {
    String topic = newTopic(2);
    cluster.log("n1").produce(PlainCalls.batch(topic, "a", "b").build());
    RawClient client = connectTo(cluster.awaitLeader(topic, 0));

    var described =
        new DescribeConfigsResource()
            .setResourceType(ConfigResource.Type.TOPIC.id())
            .setResourceName(topic);
    var describe = new DescribeConfigsRequestData().setResources(nCopies(1000, described));
    assertThat(client.call(describe, 4, DescribeConfigsResponseData.class).results()).hasSize(1);

    var trimmed =
        new DeleteRecordsTopic()
            .setName(topic)
            .setPartitions(
                List.of(
                    new DeleteRecordsPartition().setOffset(2),
                    new DeleteRecordsPartition().setOffset(1)));
    var trim = new DeleteRecordsRequestData().setTopics(List.of(trimmed));
    assertThat(
            client.call(trim, 2, DeleteRecordsResponseData.class).topics().find(topic).partitions())
        .extracting(answer -> Errors.forCode(answer.errorCode()))
        .containsExactly(Errors.INVALID_REQUEST);

    var altered =
        new AlterConfigsResource()
            .setResourceType(ConfigResource.Type.TOPIC.id())
            .setResourceName(topic);
    for (String value : List.of("-1", "1")) {
      altered.configs().add(new AlterableConfig().setName("retention.ms").setValue(value));
    }
    var alter = new AlterConfigsRequestData();
    alter.resources().add(altered);
    assertThat(client.call(alter, 2, AlterConfigsResponseData.class).responses())
        .extracting(answer -> Errors.forCode(answer.errorCode()))
        .containsExactly(Errors.INVALID_REQUEST);

    var elect = new ElectLeadersRequestData();
    for (int partition : List.of(0, 1, 1)) {
      elect
          .topicPartitions()
          .add(new TopicPartitions().setTopic(topic).setPartitions(List.of(partition)));
    }
    assertThat(client.call(elect, 2, ElectLeadersResponseData.class).replicaElectionResults())
        .flatMap(answer -> answer.partitionResult())
        .extracting(answer -> answer.partitionId())
        .containsExactlyInAnyOrder(0, 1);

    var moved =
        new ReassignableTopic()
            .setName(topic)
            .setPartitions(
                List.of(
                    new ReassignablePartition().setReplicas(List.of(1, 2, 3)),
                    new ReassignablePartition().setReplicas(List.of(3, 2, 1))));
    var move = new AlterPartitionReassignmentsRequestData().setTopics(List.of(moved));
    var moves =
        await()
            .atMost(PATIENCE)
            .until(
                () ->
                    connectTo("n" + admin.describeCluster().controller().get().id())
                        .call(move, 0, AlterPartitionReassignmentsResponseData.class),
                answer -> answer.errorCode() == Errors.NONE.code());
    assertThat(moves.responses().get(0).partitions())
        .extracting(answer -> Errors.forCode(answer.errorCode()))
        .containsExactly(Errors.INVALID_REQUEST);
    assertThat(readToEnd(topic)).hasSize(2);
  }

  /** Last, since the others count on a cluster that is settled. */
  @Test
  @Order(Integer.MAX_VALUE)
  void aNodeThatMayHaveMissedChangesReportsNoResetAndNoRevocationAsDone() throws Exception {
    var resource =
        new AlterConfigsResource()
            .setResourceType(ConfigResource.Type.TOPIC.id())
            .setResourceName(newTopic(1));
    var reset = new AlterConfigsRequestData();
    reset.resources().add(resource);
    var revoke =
        new DeleteAclsRequestData()
            .setFilters(List.of(DeleteAclsRequest.deleteAclsFilter(AclBindingFilter.ANY)));
    RawClient resetting = connectTo("n1");
    RawClient revoking = connectTo("n1");
    cluster.namesExcept("n1").forEach(cluster::stop);

    resetting.send(reset, 2);
    revoking.send(revoke, 3);

    assertThat(resetting.receive(AlterConfigsResponseData.class).responses())
        .singleElement()
        .matches(
            answer -> Errors.forCode(answer.errorCode()).exception() instanceof RetriableException);
    assertThat(revoking.receive(DeleteAclsResponseData.class).filterResults())
        .singleElement()
        .matches(
            answer -> Errors.forCode(answer.errorCode()).exception() instanceof RetriableException);
  }

  private static KafkaFuture<Void> create(NewTopic topic) {
    return admin.createTopics(List.of(topic)).all();
  }

  private static Config configOf(ConfigResource resource) throws Exception {
    return admin.describeConfigs(List.of(resource)).values().get(resource).get();
  }

  private static KafkaFuture<Void> reassign(Map<TopicPartition, List<Integer>> replicas) {
    return admin
        .alterPartitionReassignments(
            Maps.transformValues(
                replicas, nodes -> Optional.of(new NewPartitionReassignment(nodes))))
        .all();
  }

  private static List<Integer> replicasOf(TopicPartition partition) throws Exception {
    return admin
        .describeTopics(List.of(partition.topic()))
        .allTopicNames()
        .get()
        .get(partition.topic())
        .partitions()
        .get(partition.partition())
        .replicas()
        .stream()
        .map(node -> node.id())
        .toList();
  }

  private static void assertRefused(KafkaFuture<?> call, Errors error, String cause) {
    assertThatThrownBy(call::get)
        .cause()
        .isInstanceOf(error.exception().getClass())
        .hasMessageContaining(cause);
  }
}
