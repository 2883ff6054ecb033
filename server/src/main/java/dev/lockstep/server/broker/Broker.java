package dev.lockstep.server.broker;

import com.google.common.base.Ticker;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.membership.MembershipService;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.BacklogPacer;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.runtime.diagnostics.DiagnosticFiles;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import java.time.InstantSource;

/**
 * What a node does for its callers, whichever protocol they speak.
 *
 * <p>Each call takes a {@link Session}, is authorized before anything else, and fails only with an
 * {@link ApiException}. One that belongs at another node takes a {@link Relay} too.
 */
public record Broker(
    AccessControl accessControl,
    ProduceApi produce,
    FetchApi fetch,
    RoutesApi routes,
    GroupApi groups,
    TransactionApi transactions,
    TopicApi topics,
    PartitionApi partitions,
    ClusterApi cluster,
    AccessApi access,
    AuditApi audit,
    DiagnosticsApi diagnostics,
    BackupApi backup,
    RestoreApi restore,
    TopologyApi topology,
    ClassicGroupApi classicGroups,
    ConsumerGroupApi consumerGroups,
    KafkaOffsetApi kafkaOffsets,
    KafkaTransactionApi kafkaTransactions,
    TopicSettingsApi topicSettings,
    CoordinatorViewApi coordinatorViews,
    PlacementApi placements)
    implements AutoCloseable {
  public static Broker open(
      Cluster cluster,
      ReplicaVerifier verifier,
      MembershipService membership,
      CoordinatorService coordinators,
      AccessControl accessControl,
      TrafficMetrics traffic,
      DiagnosticFiles diagnostics,
      InstantSource clock,
      Tuning tuning) {
    var calls = new Dispatcher(accessControl.authorizer());
    Routing routing = cluster.routing();
    MetadataCache metadataCache = cluster.metadataCache();
    var router = new Router(routing, metadataCache, coordinators);
    var topics = new TopicApi(calls, router, cluster);
    var positions = new GroupPositions(metadataCache, coordinators.lags());
    var writer =
        new PartitionWriter(
            routing,
            coordinators.enlister(),
            coordinators.cutParticipant(),
            tuning.producerExpiry());
    var pacer =
        new BacklogPacer(tuning.background().minBacklogBytesPerSecond(), Ticker.systemTicker());
    var backlogs =
        new Backlogs(pacer, verifier.pacer().appends()::bytes, clock, traffic::backlogPaused);
    var produce = new ProduceApi(calls, router, cluster, writer, traffic, pacer);
    return new Broker(
        accessControl,
        produce,
        new FetchApi(calls, router, cluster, traffic, backlogs),
        new RoutesApi(calls, routing, metadataCache),
        new GroupApi(calls, router, metadataCache, coordinators, positions),
        new TransactionApi(calls, router, metadataCache, coordinators.transactionReports()),
        topics,
        new PartitionApi(
            calls,
            router,
            routing,
            cluster.leaderClient(),
            metadataCache,
            verifier,
            membership.successors()),
        new ClusterApi(calls, router, cluster, membership, coordinators),
        new AccessApi(calls, router, cluster),
        new AuditApi(calls, router, metadataCache),
        new DiagnosticsApi(calls, router, metadataCache, diagnostics),
        new BackupApi(calls, router, routing, coordinators),
        new RestoreApi(calls, router, cluster, topics),
        new TopologyApi(calls, cluster, coordinators),
        new ClassicGroupApi(calls, router, metadataCache),
        new ConsumerGroupApi(calls, router, metadataCache, new SubscribedTopics()),
        new KafkaOffsetApi(calls, router, metadataCache, coordinators, positions),
        new KafkaTransactionApi(calls, router, metadataCache, coordinators, produce),
        new TopicSettingsApi(calls, metadataCache),
        new CoordinatorViewApi(calls, router, coordinators),
        new PlacementApi(calls, router, cluster, membership));
  }

  @Override
  public void close() {
    fetch.close();
  }
}
