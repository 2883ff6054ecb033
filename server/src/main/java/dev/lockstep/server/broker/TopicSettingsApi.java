package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_NODES;
import static dev.lockstep.api.v1.Reason.REASON_TOPIC_EXISTS;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_CREATE;

import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.ReplicationFactor;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.TopicSetting;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * What a topic is like, and what a change would make of it. The previews change nothing, and leave
 * out the checks that need the partitions.
 */
public record TopicSettingsApi(Dispatcher calls, MetadataCache metadataCache) {
  /**
   * A topic with all its settings.
   *
   * @param chosen the settings that are not left at their defaults
   */
  public record Settings(Topic topic, Set<String> chosen) {}

  /** What a topic gets unless it asks for something else. Every caller may know it. */
  public Topic defaults() {
    return TopicApi.summarize(TopicRecord.getDefaultInstance()).toBuilder()
        .setPartitions(1)
        .setReplicas(ReplicationFactor.byDefault(metadataCache.current()))
        .build();
  }

  public CompletableFuture<Settings> of(Session session, String name) {
    return calls.read(
        session,
        Permission.toDescribe(RESOURCE_KIND_TOPIC, name),
        () -> settingsAfter(metadataCache.asCurrentAsPossible(), name));
  }

  /** Fails where {@link #of} could be outdated, and a change would then seem to be needless. */
  public CompletableFuture<Settings> toAlter(Session session, String name) {
    return calls.read(
        session,
        Permission.onTopic(RIGHT_ADMIN, name),
        () -> settingsAfter(metadataCache.catchUp(), name));
  }

  private CompletableFuture<Settings> settingsAfter(CompletableFuture<?> catchUp, String name) {
    return catchUp
        .thenCompose(
            done ->
                metadataCache.lookUp(metadata -> metadata.topic(TopicChecks.notInternal(name), "")))
        .thenApply(
            topic -> new Settings(TopicApi.summarize(topic), topic.getSettingsMap().keySet()));
  }

  /** The topic has no id. */
  public CompletableFuture<Topic> previewCreate(Session session, CreateTopicRequest request) {
    return preview(
        session,
        Permission.onTopic(RIGHT_CREATE, request.getName()),
        metadata -> {
          if (metadata.topics().containsKey(TopicChecks.validName(request.getName()))) {
            throw new ApiException(
                REASON_TOPIC_EXISTS,
                "Topic " + UserText.quote(request.getName()) + " already exists.");
          }
          Map<String, String> settings = TopicSetting.normalize(request.getSettingsMap());
          TopicSetting.checkConsistent(settings);
          Topic.Builder topic =
              defaults().toBuilder().setName(request.getName()).putAllSettings(settings);
          if (request.hasPartitions()) {
            topic.setPartitions(TopicApi.partitionCount(request.getPartitions()));
          }
          if (request.hasReplicas()) {
            int nodes = metadata.stayingMembers().size();
            if (request.getReplicas() > nodes) {
              throw new ApiException(
                  REASON_NOT_ENOUGH_NODES,
                  "The cluster has %s nodes, too few for %s replicas."
                      .formatted(nodes, request.getReplicas()));
            }
            topic.setReplicas(TopicApi.replicaCount(request.getReplicas()));
          }
          return topic.build();
        });
  }

  public CompletableFuture<Topic> previewAlter(Session session, AlterTopicRequest request) {
    return preview(
        session,
        Permission.onTopic(RIGHT_ADMIN, request.getName()),
        metadata ->
            TopicApi.summarize(
                TopicSetting.altered(
                        metadata.topic(request.getName(), ""), TopicApi.alteration(request))
                    .build()));
  }

  /** Returns the topic as it is now. */
  public CompletableFuture<Topic> previewAddPartitions(
      Session session, AddPartitionsRequest request) {
    return preview(
        session,
        Permission.onTopic(RIGHT_ADMIN, request.getName()),
        metadata -> {
          TopicRecord topic =
              TopicChecks.notRestoring(
                  TopicChecks.notInternal(metadata.topic(request.getName(), "")));
          ApiErrors.checkLimit(
              "The number of partitions", request.getPartitions(), Limits.MAX_PARTITIONS_PER_TOPIC);
          return TopicApi.summarize(topic);
        });
  }

  private CompletableFuture<Topic> preview(
      Session session, Permission permission, Function<ClusterMetadata, Topic> outcome) {
    return calls.read(session, permission, () -> metadataCache.lookUp(outcome));
  }
}
