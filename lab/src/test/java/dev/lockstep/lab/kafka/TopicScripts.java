package dev.lockstep.lab.kafka;

import com.google.common.collect.Range;
import java.util.Collections;
import java.util.List;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicResult;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData.DeleteTopicState;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData.AlterConfigsResource;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData.AlterableConfig;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.ApiKeys;

/** Metadata, and the administration of topics. */
final class TopicScripts {
  private TopicScripts() {}

  static void metadata(Conversation talk) {
    Topic topic = Topic.create(talk, "log", 1 + talk.random.nextInt(3));
    talk.ask("known", topic.metadata());
    talk.ask("unknown", Topic.unknown(talk).metadata());
    talk.ask(
        "unknown, not to be created",
        Topic.unknown(talk).metadata().setAllowAutoTopicCreation(false));
    talk.ask("invalid name", new Topic("no spaces", Uuid.ZERO_UUID).metadata());
    talk.ask(
        "twice",
        new MetadataRequestData()
            .setTopics(Collections.nCopies(2, new MetadataRequestTopic().setName(topic.name()))));
    talk.ask("operations on the topic", topic.metadata().setIncludeTopicAuthorizedOperations(true));
    talk.ask(
        "operations on the cluster", topic.metadata().setIncludeClusterAuthorizedOperations(true));
    talk.use(ApiKeys.METADATA, Range.atLeast(1));
    talk.ask("no topics", new MetadataRequestData());
    talk.use(ApiKeys.METADATA, Range.atLeast(12));
    for (Topic byId : List.of(topic, Topic.unknown(talk))) {
      talk.ask(
          "by id",
          new MetadataRequestData()
              .setTopics(List.of(new MetadataRequestTopic().setName(null).setTopicId(byId.id()))));
    }
    talk.ask("group", new FindCoordinatorRequestData().setKey(talk.name("group")));
    talk.ask("groups", new FindCoordinatorRequestData().setCoordinatorKeys(List.of("a", "b")));
    talk.ask(
        "transactional id",
        new FindCoordinatorRequestData().setKeyType((byte) 1).setKey(talk.name("id")));
  }

  static void administration(Conversation talk) {
    Topic topic = Topic.create(talk, "log", 1);
    String other = talk.name("other");
    talk.ask("exists", Topic.creation(Topic.creatable(topic.name(), 1, 1)));
    talk.ask(
        "invalid name",
        Topic.creation(
            Topic.creatable(talk.anyOf(List.of("", ".", "a b", "x".repeat(250))), 1, 1)));
    talk.ask(
        "no partitions", Topic.creation(Topic.creatable(other, talk.anyOf(List.of(0, -2)), 1)));
    talk.ask(
        "wrong replicas", Topic.creation(Topic.creatable(other, 1, talk.anyOf(List.of(0, -2, 3)))));
    talk.ask("unknown setting", Topic.creation(Topic.creatable(other, 1, 1, "colour", "red")));
    talk.ask("wrong setting", Topic.creation(Topic.creatable(other, 1, 1, "retention.ms", "soon")));
    talk.ask("twice", Topic.creation(Topic.creatable(other, 1, 1), Topic.creatable(other, 1, 1)));
    talk.use(ApiKeys.CREATE_TOPICS, Range.atMost(6)); // Kafka would make up an id.
    talk.ask("only validated", Topic.creation(Topic.creatable(other, 2, 1)).setValidateOnly(true));
    talk.ask(
        "only validated, exists",
        Topic.creation(Topic.creatable(topic.name(), 2, 1)).setValidateOnly(true));
    talk.ask("not created", new Topic(other, Uuid.ZERO_UUID).metadata());
    talk.use(ApiKeys.CREATE_TOPICS, Range.atLeast(4));
    CreatableTopicResult created =
        talk.ask(
                "defaults",
                Topic.creation(Topic.creatable(other, -1, -1)),
                CreateTopicsResponseData.class)
            .topics()
            .find(other);
    if (!created.topicId().equals(Uuid.ZERO_UUID)) {
      talk.transcript.alias(created.topicId(), other);
    }

    talk.ask("only validated", growth(topic, 3).setValidateOnly(true));
    talk.ask("more", growth(topic, 2));
    topic.awaitPartitions(talk, 2);
    talk.ask("grown", topic.metadata());
    talk.ask("as many", growth(topic, 2));
    talk.ask("fewer", growth(topic, 1));
    talk.ask("unknown", growth(Topic.unknown(talk), 2));

    talk.ask("unknown", deletion(talk, Topic.unknown(talk)));
    talk.ask("known", deletion(talk, topic));
    talk.until(
        "the topic to go",
        topic.metadata(),
        MetadataResponseData.class,
        answer -> answer.topics().find(topic.name()).errorCode() != 0);
    talk.ask("again", deletion(talk, topic));
    talk.ask("deleted", topic.produce(0, RandomBatches.plain(talk)));
    talk.ask("a new topic of that name", Topic.create(talk, "log", 1).fetch(Topic.from(0, 0)));
  }

  private static CreatePartitionsRequestData growth(Topic topic, int count) {
    var request = new CreatePartitionsRequestData().setTimeoutMs(Topic.TIMEOUT_MS);
    request
        .topics()
        .add(
            new CreatePartitionsTopic().setName(topic.name()).setCount(count).setAssignments(null));
    return request;
  }

  private static DeleteTopicsRequestData deletion(Conversation talk, Topic topic) {
    var request = new DeleteTopicsRequestData().setTimeoutMs(Topic.TIMEOUT_MS);
    int form = talk.random.nextInt(3);
    talk.use(ApiKeys.DELETE_TOPICS, form == 0 ? Range.atMost(5) : Range.atLeast(6));
    return switch (form) {
      case 0 -> request.setTopicNames(List.of(topic.name()));
      case 1 -> request.setTopics(List.of(new DeleteTopicState().setName(topic.name())));
      default -> request.setTopics(List.of(new DeleteTopicState().setTopicId(topic.id())));
    };
  }

  static void configs(Conversation talk) {
    Topic topic = Topic.create(talk, "log", 1, "max.message.bytes", "5000");
    talk.ask("set at creation", description(topic, "max.message.bytes"));
    talk.ask("default", description(topic, "cleanup.policy"));
    talk.ask("unknown setting", description(topic, "colour"));
    talk.ask("unknown topic", description(Topic.unknown(talk), "cleanup.policy"));
    talk.ask("unknown topic", change(Topic.unknown(talk), OpType.SET, "retention.ms", "1"));
    talk.ask("unknown setting", change(topic, OpType.SET, "colour", "red"));
    talk.ask("wrong value", change(topic, OpType.SET, "cleanup.policy", "never"));
    talk.ask("no value", change(topic, OpType.SET, "retention.ms", null));
    talk.ask("append to a number", change(topic, OpType.APPEND, "retention.ms", "1"));
    talk.ask(
        "only validated", change(topic, OpType.SET, "retention.ms", "5").setValidateOnly(true));
    talk.ask("set", change(topic, OpType.SET, "retention.bytes", "123456789"));
    awaitValue(talk, topic, "retention.bytes", "123456789");
    talk.ask("changed", description(topic, "retention.bytes", "retention.ms"));
    talk.ask("delete", change(topic, OpType.DELETE, "retention.bytes", null));
    awaitValue(talk, topic, "retention.bytes", "-1");
    talk.ask("default again", description(topic, "retention.bytes"));
  }

  private static void awaitValue(Conversation talk, Topic topic, String name, String value) {
    talk.until(
        name + "=" + value,
        description(topic, name),
        DescribeConfigsResponseData.class,
        answer -> value.equals(answer.results().get(0).configs().get(0).value()));
  }

  private static DescribeConfigsRequestData description(Topic topic, String... names) {
    return new DescribeConfigsRequestData()
        .setResources(
            List.of(
                new DescribeConfigsResource()
                    .setResourceType(ConfigResource.Type.TOPIC.id())
                    .setResourceName(topic.name())
                    .setConfigurationKeys(List.of(names))));
  }

  private static IncrementalAlterConfigsRequestData change(
      Topic topic, OpType operation, String name, String value) {
    var resource =
        new AlterConfigsResource()
            .setResourceType(ConfigResource.Type.TOPIC.id())
            .setResourceName(topic.name());
    resource
        .configs()
        .add(
            new AlterableConfig().setName(name).setConfigOperation(operation.id()).setValue(value));
    var request = new IncrementalAlterConfigsRequestData();
    request.resources().add(resource);
    return request;
  }
}
