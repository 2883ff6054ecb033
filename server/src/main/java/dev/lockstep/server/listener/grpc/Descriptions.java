package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.DescribeTopicResponse;
import dev.lockstep.api.v1.ListTopicsResponse;
import dev.lockstep.api.v1.NodeStanding;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.api.v1.TroubledPartition;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.ReplicationFactor;
import dev.lockstep.server.coordinator.ConsumerLag;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.metadata.TopicSetting;
import dev.lockstep.wire.Coordination;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * The admin calls that only look. They answer from this node's metadata if there is no majority.
 */
public record Descriptions(Cluster cluster) {
  private static final int PAGE_SIZE = 1000;

  static Topic summarize(TopicRecord topic) {
    return Topic.newBuilder()
        .setName(topic.getName())
        .setId(topic.getId())
        .setPartitions(topic.getPartitionsCount())
        .setReplicas(topic.getReplication())
        .putAllSettings(TopicSetting.withDefaults(topic.getSettingsMap()))
        .build();
  }

  CompletableFuture<ListTopicsResponse> topicsAfter(String name, Caller caller) {
    return cluster
        .metadataCache()
        .asCurrentAsPossible()
        .thenApply(
            metadata -> {
              List<TopicRecord> rest =
                  metadata.topics().tailMap(name, false).values().stream()
                      .filter(
                          topic ->
                              isListed(topic) && caller.sees(RESOURCE_KIND_TOPIC, topic.getName()))
                      .toList();
              ListTopicsResponse.Builder page = ListTopicsResponse.newBuilder();
              rest.stream().limit(PAGE_SIZE).forEach(topic -> page.addTopics(summarize(topic)));
              if (rest.size() > PAGE_SIZE) {
                page.setNextPageToken(rest.get(PAGE_SIZE - 1).getName());
              }
              return page.build();
            });
  }

  CompletableFuture<DescribeTopicResponse> topic(String name) {
    MetadataCache metadataCache = cluster.metadataCache();
    return metadataCache
        .asCurrentAsPossible()
        .thenCompose(current -> metadataCache.lookUp(metadata -> metadata.topic(name, "")))
        .thenCompose(
            topic ->
                cluster
                    .reports()
                    .survey(
                        GroupIds.of(topic, 0), GroupIds.of(topic, topic.getPartitionsCount() - 1))
                    .thenApply(survey -> describe(topic, survey)));
  }

  CompletableFuture<DescribeClusterResponse> wholeCluster() {
    return cluster
        .metadataCache()
        .asCurrentAsPossible()
        .thenCompose(
            metadata ->
                cluster
                    .reports()
                    .survey(0, Long.MAX_VALUE)
                    .thenApply(survey -> describe(metadata, survey)));
  }

  /** From this node's metadata as it is. Blocks for one survey, which gives up on silent nodes. */
  public Overview overview(ConsumerLag lags) {
    var groups = lags.ofAll(/* partly= */ true);
    ClusterMetadata metadata = cluster.metadataCache().current();
    ClusterReport survey = cluster.reports().survey(0, Long.MAX_VALUE).join();
    return new Overview(
        describe(metadata, survey),
        metadata.topics().values().stream().map(topic -> describe(topic, survey)).toList(),
        groups.join());
  }

  private static DescribeTopicResponse describe(TopicRecord topic, ClusterReport survey) {
    return DescribeTopicResponse.newBuilder()
        .setTopic(summarize(topic))
        .addAllPartitions(statuses(topic, survey))
        .build();
  }

  private DescribeClusterResponse describe(ClusterMetadata metadata, ClusterReport survey) {
    var partitions = new ArrayList<PartitionStatus>();
    var troubled = new ArrayList<TroubledPartition>();
    int underReplicated = 0;
    int atRisk = 0;
    for (TopicRecord topic : metadata.topics().values()) {
      for (PartitionStatus status : statuses(topic, survey)) {
        partitions.add(status);
        long inSync = status.getReplicasList().stream().filter(ReplicaStatus::getInSync).count();
        underReplicated += inSync < topic.getReplication() ? 1 : 0;
        atRisk +=
            ReplicationFactor.isAtRisk(new Partition(topic, status.getPartition()), inSync) ? 1 : 0;
        if (isDamaged(status) || isHeld(status) || !status.getCompaction().getFailure().isEmpty()) {
          troubled.add(
              TroubledPartition.newBuilder().setTopic(topic.getName()).setStatus(status).build());
        }
      }
    }
    troubled.sort(Comparator.comparing(partition -> !isDamaged(partition.getStatus())));
    Multiset<String> leaders = HashMultiset.create();
    partitions.forEach(partition -> leaders.add(partition.getLeader()));
    DescribeClusterResponse.Builder response =
        DescribeClusterResponse.newBuilder()
            .setClusterId(cluster.metadataCache().clusterId())
            .setTopics(
                (int) metadata.topics().values().stream().filter(Descriptions::isListed).count())
            .setPartitions(partitions.size())
            .setLeaderlessPartitions(leaders.count(""))
            .setUnderReplicatedPartitions(underReplicated)
            .setAtRiskPartitions(atRisk)
            .setHeldPartitions((int) partitions.stream().filter(Descriptions::isHeld).count())
            .setDamagedPartitions((int) partitions.stream().filter(Descriptions::isDamaged).count())
            .addAllTroubled(troubled.subList(0, Math.min(troubled.size(), PAGE_SIZE)));
    cluster
        .routing()
        .leaderOf(cluster.metadataCache())
        .ifPresent(leader -> response.setController(MemberIds.nameOf(leader.member())));

    Partition.allOf(metadata).stream()
        .filter(Partition::isMoving)
        .limit(PAGE_SIZE)
        .forEach(partition -> response.addMoves(survey.moveOf(partition)));
    Map<String, Integer> replicas = ClusterMetadata.countReplicas(metadata.topics().values());
    metadata.members().keySet().stream()
        .map(cluster.routing()::member)
        .sorted(Comparator.comparing(Member::getName))
        .forEach(
            member ->
                response.addNodes(
                    NodeStatus.newBuilder()
                        .setName(member.getName())
                        .setIncarnation(member.getIncarnation())
                        .setAddress(member.getAddress())
                        .setPeerAddress(member.getPeerAddress())
                        .setRack(member.getRack())
                        .setVersion(member.getVersion())
                        .setStanding(
                            NodeStanding.valueOf(
                                "NODE_STANDING_" + metadata.standingOf(MemberIds.of(member))))
                        .setUp(survey.hasAnswered(MemberIds.of(member)))
                        .setReplicas(replicas.getOrDefault(MemberIds.of(member), 0))
                        .setLeaders(
                            survey.hasAnswered(MemberIds.of(member))
                                ? leaders.count(member.getName())
                                : 0)));
    return response.build();
  }

  private static boolean isListed(TopicRecord topic) {
    return !topic.getName().equals(Coordination.TOPIC);
  }

  private static boolean isHeld(PartitionStatus status) {
    return status.getCompaction().getBlockedByCount() > 0;
  }

  private static boolean isDamaged(PartitionStatus status) {
    return status.getReplicasList().stream().anyMatch(replica -> !replica.getDamage().isEmpty());
  }

  private static List<PartitionStatus> statuses(TopicRecord topic, ClusterReport survey) {
    return IntStream.range(0, topic.getPartitionsCount())
        .mapToObj(number -> survey.statusOf(new Partition(topic, number)))
        .toList();
  }
}
