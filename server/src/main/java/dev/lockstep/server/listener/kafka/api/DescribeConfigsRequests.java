package dev.lockstep.server.listener.kafka.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.ImmutableMap;
import com.google.common.primitives.Ints;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.Topology;
import dev.lockstep.server.broker.TopologyApi;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResourceResult;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResult;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsSynonym;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.DescribeConfigsResponse.ConfigSource;
import org.apache.kafka.common.requests.DescribeConfigsResponse.ConfigType;

/** DescribeConfigs. A broker's configs are only those that clients ask about. */
record DescribeConfigsRequests(Broker broker, boolean autoCreateTopics) {
  private record Entry(String name, String value, ConfigType type, byte source) {}

  /** Under which name a broker has the default of a topic's setting. */
  private static final ImmutableMap<String, String> BROKER_NAMES =
      ImmutableMap.<String, String>builder()
          .put("cleanup.policy", "log.cleanup.policy")
          .put("retention.ms", "log.retention.ms")
          .put("retention.bytes", "log.retention.bytes")
          .put("delete.retention.ms", "log.cleaner.delete.retention.ms")
          .put("min.compaction.lag.ms", "log.cleaner.min.compaction.lag.ms")
          .put("max.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms")
          .put("max.message.bytes", "message.max.bytes")
          .put("message.timestamp.type", "log.message.timestamp.type")
          .put("compression.type", "compression.type")
          .put("min.insync.replicas", "min.insync.replicas")
          .put("unclean.leader.election.enable", "unclean.leader.election.enable")
          .buildOrThrow();

  static byte sourceOf(boolean chosen) {
    return (chosen ? ConfigSource.TOPIC_CONFIG : ConfigSource.DEFAULT_CONFIG).id();
  }

  CompletableFuture<DescribeConfigsResponseData> describe(Call<DescribeConfigsRequestData> call) {
    var response = new DescribeConfigsResponseData();
    var parts = new Parts(Scope.TOPIC);
    for (List<DescribeConfigsResource> same :
        Parts.byKey(
                call.request().resources(),
                resource -> List.of(resource.resourceType(), resource.resourceName()))
            .values()) {
      DescribeConfigsResource resource = same.get(0);
      var answer =
          new DescribeConfigsResult()
              .setResourceType(resource.resourceType())
              .setResourceName(resource.resourceName())
              .setErrorMessage(null);
      response.results().add(answer);
      parts.add(
          () ->
              entriesOf(resource, call.session())
                  .thenAccept(
                      entries ->
                          answer.setConfigs(
                              encode(entries, resource, call.request().includeSynonyms()))),
          (code, message) -> answer.setErrorCode(code).setErrorMessage(message));
    }
    return parts.thenRespond(response);
  }

  private CompletableFuture<List<Entry>> entriesOf(
      DescribeConfigsResource resource, Session session) {
    String name = resource.resourceName();
    return switch (ConfigResource.Type.forId(resource.resourceType())) {
      case TOPIC -> {
        KafkaErrors.check(Errors.INVALID_TOPIC_EXCEPTION, () -> TopologyApi.checkTopicName(name));
        yield broker
            .topicSettings()
            .of(session, name)
            .thenApply(
                settings ->
                    FixedSettings.withAll(settings.topic()).entrySet().stream()
                        .map(
                            setting ->
                                new Entry(
                                    setting.getKey(),
                                    setting.getValue(),
                                    FixedSettings.typeOf(setting.getKey()),
                                    sourceOf(settings.chosen().contains(setting.getKey()))))
                        .toList());
      }
      // The empty name asks for what was set for all brokers while they ran.
      case BROKER -> completedFuture(name.isEmpty() ? List.of() : ofBroker(name));
      default ->
          throw Errors.INVALID_REQUEST.exception(
              "Only topics and brokers have configs in Lockstep.");
    };
  }

  private List<Entry> ofBroker(String name) {
    Topology.Node node =
        Optional.ofNullable(Ints.tryParse(name))
            .flatMap(broker.topology().nodes()::withNumber)
            .filter(found -> name.equals(Integer.toString(found.number())))
            .orElseThrow(
                () ->
                    Errors.INVALID_REQUEST.exception(
                        "No node has the number " + UserText.quote(name) + "."));
    Topic defaults = broker.topicSettings().defaults();
    var entries =
        new ArrayList<>(
            List.of(
                fixed("broker.id", node.number(), ConfigType.INT),
                fixed("node.id", node.number(), ConfigType.INT),
                fixed("auto.create.topics.enable", autoCreateTopics, ConfigType.BOOLEAN),
                fixed("delete.topic.enable", true, ConfigType.BOOLEAN),
                fixed("num.partitions", defaults.getPartitions(), ConfigType.INT),
                fixed("default.replication.factor", defaults.getReplicas(), ConfigType.INT),
                fixed(
                    "group.min.session.timeout.ms",
                    Coordination.MIN_TIMEOUT.toMillis(),
                    ConfigType.INT),
                fixed(
                    "group.max.session.timeout.ms",
                    Coordination.MAX_CLASSIC_SESSION_TIMEOUT.toMillis(),
                    ConfigType.INT),
                fixed(
                    "offset.metadata.max.bytes",
                    Coordination.MAX_OFFSET_METADATA_BYTES,
                    ConfigType.INT),
                fixed(
                    "transaction.max.timeout.ms",
                    Coordination.MAX_TRANSACTION_TIMEOUT.toMillis(),
                    ConfigType.INT)));
    if (!node.rack().isEmpty()) {
      entries.add(fixed("broker.rack", node.rack(), ConfigType.STRING));
    }
    FixedSettings.withAll(defaults)
        .forEach(
            (setting, value) -> {
              String brokerName = BROKER_NAMES.get(setting);
              if (brokerName != null) {
                entries.add(fixed(brokerName, value, FixedSettings.typeOf(setting)));
              }
            });
    return entries;
  }

  private static Entry fixed(String name, Object value, ConfigType type) {
    return new Entry(name, value.toString(), type, ConfigSource.DEFAULT_CONFIG.id());
  }

  private static List<DescribeConfigsResourceResult> encode(
      List<Entry> entries, DescribeConfigsResource resource, boolean withSynonyms) {
    List<String> wanted = resource.configurationKeys();
    return entries.stream()
        .filter(entry -> wanted == null || wanted.isEmpty() || wanted.contains(entry.name()))
        .map(
            entry ->
                new DescribeConfigsResourceResult()
                    .setName(entry.name())
                    .setValue(entry.value())
                    .setConfigType(entry.type().id())
                    .setConfigSource(entry.source())
                    .setDocumentation(null)
                    .setReadOnly(resource.resourceType() != ConfigResource.Type.TOPIC.id())
                    .setSynonyms(
                        withSynonyms
                            ? List.of(
                                new DescribeConfigsSynonym()
                                    .setName(entry.name())
                                    .setValue(entry.value())
                                    .setSource(entry.source()))
                            : List.of()))
        .toList();
  }
}
