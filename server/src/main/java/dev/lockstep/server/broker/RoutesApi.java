package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;

import dev.lockstep.api.v1.GetRoutesResponse;
import dev.lockstep.api.v1.PartitionRoute;
import dev.lockstep.api.v1.TopicRoute;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.metadata.TopicSetting;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Tells clients where topics are served, and listeners which members are up. */
public record RoutesApi(Dispatcher calls, Routing routing, MetadataCache metadataCache) {

  public boolean isUp(String member) {
    return routing.isUp(member);
  }

  /** Fires when a leader changes, or a node comes up or goes down. */
  public ChangeNotifier changed() {
    return routing.changed();
  }

  public CompletableFuture<GetRoutesResponse> of(Session session, List<String> topics) {
    return calls.read(session, Permission.ANY_RULE, () -> lookUp(session, topics));
  }

  private CompletableFuture<GetRoutesResponse> lookUp(Session session, List<String> topics) {
    ApiErrors.checkLimit(
        "The number of topics", topics.size(), Limits.MAX_TOPICS_PER_ROUTE_REQUEST);
    if (topics.stream().distinct().count() < topics.size()) {
      throw ApiErrors.invalid("A topic is named twice.");
    }
    List<String> seen =
        topics.stream()
            .filter(name -> session.caller().mayDescribe(RESOURCE_KIND_TOPIC, name))
            .toList();
    return metadataCache.current().topics().keySet().containsAll(seen)
        ? CompletableFuture.completedFuture(describe(session, topics, null))
        : metadataCache.catchUp().handle((caughtUp, failure) -> describe(session, topics, failure));
  }

  private GetRoutesResponse describe(
      Session session, List<String> topics, @Nullable Throwable staleBecause) {
    ClusterMetadata metadata = metadataCache.current();
    GetRoutesResponse.Builder response = GetRoutesResponse.newBuilder();
    metadata.members().keySet().forEach(member -> response.addNodes(routing.addressOf(member)));
    for (String name : topics) {
      TopicRoute.Builder route = TopicRoute.newBuilder().setTopic(name);
      try {
        session.caller().requireDescribe(RESOURCE_KIND_TOPIC, name);
        fill(route, metadata.topic(name, ""));
      } catch (ApiException refusal) {
        session.auditIfDenied(refusal);
        boolean unsure = refusal.reason() == REASON_UNKNOWN_TOPIC;
        route.setError(
            ApiErrors.of(unsure && staleBecause != null ? staleBecause : refusal).detail());
      }
      response.addTopics(route);
    }
    return response.build();
  }

  private void fill(TopicRoute.Builder route, TopicRecord topic) {
    route
        .setTopicId(topic.getId())
        .setMaxMessageBytes((int) TopicSetting.MAX_MESSAGE_BYTES.numberIn(topic.getSettingsMap()));
    for (int number = 0; number < topic.getPartitionsCount(); number++) {
      var partition = new Partition(topic, number);
      PartitionRoute.Builder entry = PartitionRoute.newBuilder();
      partition.members().forEach(member -> entry.addReplicas(MemberIds.nameOf(member)));
      routing
          .leaderOf(partition)
          .ifPresent(
              leader -> entry.setLeader(MemberIds.nameOf(leader.member())).setTerm(leader.term()));
      route.addPartitions(entry);
    }
  }
}
