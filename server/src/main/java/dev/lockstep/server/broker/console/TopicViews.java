package dev.lockstep.server.broker.console;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_READ;

import com.google.common.collect.Lists;
import dev.lockstep.internal.console.PartitionRow;
import dev.lockstep.internal.console.PartitionState;
import dev.lockstep.internal.console.TopicRow;
import dev.lockstep.internal.console.TopicView;
import dev.lockstep.internal.console.TopicsView;
import dev.lockstep.internal.console.Traffic;
import dev.lockstep.internal.console.ViewRequest;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.broker.TopicSettingsApi;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.TopicSetting;
import dev.lockstep.wire.Coordination;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Topics with their sizes, rates and partitions. Like the reports behind them, they need no quorum.
 */
public record TopicViews(
    BlockingCalls calls, Cluster cluster, TopicSettingsApi settings, HistoryViews history) {

  /** Those that the caller may describe. */
  public TopicsView list(Session session, ViewRequest request) {
    return calls.read(session, Permission.ANY_RULE, () -> list(session.caller(), request));
  }

  private TopicsView list(Caller caller, ViewRequest request) {
    CompletableFuture<Rates> rates = history.rates();
    ClusterMetadata metadata = cluster.metadataCache().asCurrentAsPossible().join();
    ClusterReport report = cluster.reports().collectAll().join();
    Rows<TopicRow> rows =
        Rows.of(
            metadata.topics().values().stream()
                .filter(topic -> !topic.getName().equals(Coordination.TOPIC))
                .filter(topic -> caller.mayDescribe(RESOURCE_KIND_TOPIC, topic.getName()))
                .map(topic -> summarize(topic, PartitionRows.of(topic, report), rates.join()))
                .toList(),
            request);
    return TopicsView.newBuilder()
        .addAllTopics(rows.page())
        .setPaging(rows.paging())
        .setDefaults(settings.defaults())
        .build();
  }

  public TopicView topic(Session session, ViewRequest request) {
    return calls.read(
        session,
        Permission.toDescribe(RESOURCE_KIND_TOPIC, request.getName()),
        () -> topic(session.caller(), request));
  }

  private TopicView topic(Caller caller, ViewRequest request) {
    CompletableFuture<Rates> rates = history.rates();
    String name = request.getName();
    TopicRecord topic = cluster.metadataCache().asCurrentAsPossible().join().topic(name, "");
    List<PartitionRow> all = PartitionRows.of(topic, survey(cluster, Partition.of(topic)));
    Rows<PartitionRow> rows =
        Rows.of(
            all.stream()
                .filter(row -> !request.getTroubled() || row.getState() != PartitionState.HEALTHY)
                .toList(),
            request);
    return TopicView.newBuilder()
        .setId(topic.getId())
        .setSummary(summarize(topic, all, rates.join()))
        .putAllSettings(TopicSetting.withDefaults(topic.getSettingsMap()))
        .putAllDefaultSettings(settings.defaults().getSettingsMap())
        .addAllStates(Lists.transform(all, PartitionRow::getState))
        .addAllPartitions(rows.page())
        .setPaging(rows.paging())
        .setMayRead(caller.may(RIGHT_READ, RESOURCE_KIND_TOPIC, name))
        .setMayAdmin(caller.may(RIGHT_ADMIN, RESOURCE_KIND_TOPIC, name))
        .build();
  }

  public PartitionRow partition(Session session, ViewRequest request) {
    return calls.read(
        session,
        Permission.toDescribe(RESOURCE_KIND_TOPIC, request.getName()),
        () -> {
          TopicRecord topic = cluster.metadata().topic(request.getName(), "");
          var partition = new Partition(topic, request.getPartition());
          return PartitionRows.of(partition, survey(cluster, List.of(partition)));
        });
  }

  /** The partitions are of one topic, and in order. */
  static ClusterReport survey(Cluster cluster, List<Partition> partitions) {
    return cluster
        .reports()
        .survey(partitions.get(0).id(), partitions.get(partitions.size() - 1).id())
        .join();
  }

  private static TopicRow summarize(TopicRecord topic, List<PartitionRow> partitions, Rates rates) {
    TopicRow.Builder row =
        TopicRow.newBuilder()
            .setName(topic.getName())
            .setPartitions(partitions.size())
            .setReplicas(topic.getReplication())
            .setCleanupPolicy(
                TopicSetting.withDefaults(topic.getSettingsMap())
                    .getOrDefault("cleanup.policy", ""))
            .setState(Collections.max(Lists.transform(partitions, PartitionRow::getState)));
    if (row.getState() != PartitionState.LEADERLESS) {
      row.setOffsets(partitions.stream().mapToLong(PartitionRow::getOffsets).sum())
          .setBytes(partitions.stream().mapToLong(PartitionRow::getBytes).sum());
    }
    if (!rates.latest().isEmpty()) {
      row.setRecordsIn(rates.of(topic.getName(), Traffic::getRecordsIn))
          .setBytesIn(rates.of(topic.getName(), Traffic::getBytesIn))
          .setBytesOut(rates.of(topic.getName(), Traffic::getBytesOut));
    }
    return row.build();
  }
}
