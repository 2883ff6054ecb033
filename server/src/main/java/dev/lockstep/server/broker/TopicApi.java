package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_UPGRADE_NEEDED;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_CREATE;

import com.google.common.collect.Lists;
import com.google.protobuf.Message;
import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.AddPartitionsResponse;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.AlterTopicResponse;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.CreateTopicResponse;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.DeleteTopicResponse;
import dev.lockstep.api.v1.DescribeTopicResponse;
import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.ListTopicsResponse;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.internal.state.AlterTopic;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.TopicSetting;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Creates, changes and describes topics. Without a quorum, reads answer from this node's metadata.
 */
public record TopicApi(Dispatcher calls, Router router, Cluster cluster) {
  private static final int MAX_REQUEST_ID_LENGTH = 64;
  private static final int PAGE_SIZE = 1000;

  public CompletableFuture<CreateTopicResponse> create(
      Session session, CreateTopicRequest request, Relay<CreateTopicResponse> relay) {
    return change(
        session,
        Permission.onTopic(RIGHT_CREATE, request.getName()),
        request,
        relay,
        () -> create(request, /* restoring= */ false),
        topic -> CreateTopicResponse.newBuilder().setTopic(topic).build());
  }

  CompletableFuture<TopicRecord> create(CreateTopicRequest request, boolean restoring) {
    TopicChecks.validName(request.getName());
    ApiErrors.checkLimit(
        "The length of request_id", request.getRequestId().length(), MAX_REQUEST_ID_LENGTH);
    TopicRecord draft =
        TopicRecord.newBuilder()
            .setName(request.getName())
            .putAllSettings(TopicSetting.normalize(request.getSettingsMap()))
            .setRequestId(request.getRequestId())
            .setRestoring(restoring)
            .build();
    return cluster
        .controller()
        .create(
            draft,
            request.hasPartitions() ? partitionCount(request.getPartitions()) : 1,
            request.hasReplicas()
                ? OptionalInt.of(replicaCount(request.getReplicas()))
                : OptionalInt.empty());
  }

  public CompletableFuture<AlterTopicResponse> alter(
      Session session, AlterTopicRequest request, Relay<AlterTopicResponse> relay) {
    Supplier<CompletableFuture<AlterTopicResponse>> alter =
        () ->
            cluster
                .controller()
                .alter(alteration(request))
                .thenApply(
                    topic -> AlterTopicResponse.newBuilder().setTopic(summarize(topic)).build());
    return calls.change(
        session,
        Permission.onTopic(RIGHT_ADMIN, request.getName()),
        request,
        () -> {
          // Before it is forwarded: a controller of an earlier release would ignore the field.
          if (request.hasReplicas() && !cluster.routing().allKnow(CommandLevels.V3)) {
            throw new ApiException(
                REASON_UPGRADE_NEEDED,
                "A node runs a release that cannot change a topic's replicas. Upgrade or remove it: `cluster status` shows the versions.");
          }
          return router.atController(relay, alter);
        });
  }

  static AlterTopic alteration(AlterTopicRequest request) {
    TopicChecks.validName(request.getName());
    for (String key : request.getResetList()) {
      TopicSetting.named(key);
      if (request.containsSet(key)) {
        throw ApiErrors.invalid(key + " cannot be both set and reset.");
      }
    }
    int replicas = request.hasReplicas() ? replicaCount(request.getReplicas()) : 0;
    return AlterTopic.newBuilder()
        .setName(request.getName())
        .setReplication(replicas)
        .putAllSet(TopicSetting.normalize(request.getSetMap()))
        .addAllReset(request.getResetList().stream().distinct().toList())
        .build();
  }

  public CompletableFuture<AddPartitionsResponse> addPartitions(
      Session session, AddPartitionsRequest request, Relay<AddPartitionsResponse> relay) {
    String name = request.getName();
    return change(
        session,
        Permission.onTopic(RIGHT_ADMIN, name),
        request,
        relay,
        () ->
            cluster
                .controller()
                .grow(TopicChecks.validName(name), partitionCount(request.getPartitions())),
        topic -> AddPartitionsResponse.newBuilder().setTopic(topic).build());
  }

  public CompletableFuture<DeleteTopicResponse> delete(
      Session session, DeleteTopicRequest request, Relay<DeleteTopicResponse> relay) {
    String name = request.getName();
    return change(
        session,
        Permission.onTopic(RIGHT_ADMIN, name),
        request,
        relay,
        () -> cluster.controller().delete(TopicChecks.notInternal(name), request.getTopicId()),
        topic -> DeleteTopicResponse.getDefaultInstance());
  }

  private <R> CompletableFuture<R> change(
      Session session,
      Permission permission,
      Message request,
      Relay<R> relay,
      Supplier<CompletableFuture<TopicRecord>> atController,
      Function<Topic, R> response) {
    return calls.change(
        session,
        permission,
        request,
        () ->
            router.atController(
                relay,
                () -> atController.get().thenApply(TopicApi::summarize).thenApply(response)));
  }

  /** The page token is the name after which the page begins. */
  public CompletableFuture<ListTopicsResponse> list(Session session, ListTopicsRequest request) {
    return calls.read(
        session,
        Permission.ANY_RULE,
        () ->
            cluster
                .metadataCache()
                .asCurrentAsPossible()
                .thenCompose(
                    metadata -> {
                      ListTopicsResponse page =
                          page(metadata, request.getPageToken(), session.caller());
                      return request.getWithSizes()
                          ? withSizes(page, metadata)
                          : CompletableFuture.completedFuture(page);
                    }));
  }

  private CompletableFuture<ListTopicsResponse> withSizes(
      ListTopicsResponse page, ClusterMetadata metadata) {
    List<TopicRecord> topics =
        Lists.transform(page.getTopicsList(), topic -> metadata.topic(topic.getName(), ""));
    return cluster
        .reports()
        .survey(topics)
        .thenApply(
            report -> {
              ListTopicsResponse.Builder sized = page.toBuilder();
              topics.forEach(
                  topic ->
                      report
                          .bytesOf(topic)
                          .ifPresent(bytes -> sized.putBytes(topic.getName(), bytes)));
              return sized.build();
            });
  }

  private static ListTopicsResponse page(ClusterMetadata metadata, String after, Caller caller) {
    List<TopicRecord> rest =
        metadata.topics().tailMap(after, false).values().stream()
            .filter(topic -> !TopicChecks.isInternal(topic.getName()))
            .filter(topic -> caller.mayDescribe(RESOURCE_KIND_TOPIC, topic.getName()))
            .toList();
    ListTopicsResponse.Builder page = ListTopicsResponse.newBuilder();
    rest.stream().limit(PAGE_SIZE).forEach(topic -> page.addTopics(summarize(topic)));
    if (rest.size() > PAGE_SIZE) {
      page.setNextPageToken(rest.get(PAGE_SIZE - 1).getName());
    }
    return page.build();
  }

  public CompletableFuture<DescribeTopicResponse> describe(Session session, String name) {
    MetadataCache metadataCache = cluster.metadataCache();
    return calls.read(
        session,
        Permission.toDescribe(RESOURCE_KIND_TOPIC, name),
        () ->
            metadataCache
                .asCurrentAsPossible()
                .thenCompose(current -> metadataCache.lookUp(metadata -> metadata.topic(name, "")))
                .thenCompose(this::collectStatus));
  }

  private CompletableFuture<DescribeTopicResponse> collectStatus(TopicRecord topic) {
    return cluster
        .reports()
        .survey(GroupIds.of(topic, 0), GroupIds.of(topic, topic.getPartitionsCount() - 1))
        .thenApply(report -> describe(topic, report));
  }

  static DescribeTopicResponse describe(TopicRecord topic, ClusterReport report) {
    var description = DescribeTopicResponse.newBuilder().setTopic(summarize(topic));
    for (int number = 0; number < topic.getPartitionsCount(); number++) {
      description.addPartitions(
          report.statusOf(new Partition(topic, number)).toBuilder()
              .setPinned(topic.getPartitions(number).getPinned()));
    }
    return description.build();
  }

  static Topic summarize(TopicRecord topic) {
    return Topic.newBuilder()
        .setName(topic.getName())
        .setId(topic.getId())
        .setPartitions(topic.getPartitionsCount())
        .setReplicas(topic.getReplication())
        .putAllSettings(TopicSetting.withDefaults(topic.getSettingsMap()))
        .build();
  }

  static int partitionCount(int count) {
    return count("partitions", count, Limits.MAX_PARTITIONS_PER_TOPIC);
  }

  static int replicaCount(int count) {
    return count("replicas", count, Limits.MAX_REPLICAS);
  }

  private static int count(String what, int count, int limit) {
    if (count < 1) {
      throw ApiErrors.invalid(
          "The number of " + what + " is " + count + ", but must be at least 1.");
    }
    ApiErrors.checkLimit("The number of " + what, count, limit);
    return count;
  }
}
