package dev.lockstep.server.broker;

import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.membership.MembershipService;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;

/**
 * What a node does for its callers, whichever protocol they speak.
 *
 * <p>Each call takes a {@link Session}, is authorized before anything else, and fails only with an
 * {@link ApiException}. One that belongs at another node takes a {@link Relay} too.
 */
public final class Broker implements AutoCloseable {
  private final AccessControl accessControl;
  private final ProduceApi produce;
  private final FetchApi fetch;
  private final RoutesApi routes;
  private final GroupApi groups;
  private final TransactionApi transactions;
  private final TopicApi topics;
  private final PartitionApi partitions;
  private final ClusterApi cluster;
  private final AccessApi access;
  private final BackupApi backup;
  private final RestoreApi restore;

  public Broker(
      Cluster cluster,
      ReplicaVerifier verifier,
      MembershipService membership,
      CoordinatorService coordinators,
      AccessControl accessControl,
      TrafficMetrics traffic,
      Tuning tuning) {
    this.accessControl = accessControl;
    var calls = new Dispatcher(accessControl.authorizer());
    var router = new Router(cluster, coordinators);
    var writer = new PartitionWriter(cluster.routing(), coordinators, tuning.producerExpiry());
    produce = new ProduceApi(calls, router, cluster, writer, traffic);
    fetch = new FetchApi(calls, router, cluster, traffic);
    routes = new RoutesApi(calls, cluster);
    groups = new GroupApi(calls, router, cluster, coordinators);
    transactions = new TransactionApi(calls, router, cluster, coordinators);
    topics = new TopicApi(calls, router, cluster);
    partitions = new PartitionApi(calls, router, cluster, verifier);
    this.cluster = new ClusterApi(calls, router, cluster, membership, coordinators);
    access = new AccessApi(calls, router, cluster);
    backup = new BackupApi(calls, router, cluster, coordinators);
    restore = new RestoreApi(calls, router, cluster);
  }

  /** Where sessions come from. */
  public AccessControl accessControl() {
    return accessControl;
  }

  public ProduceApi produce() {
    return produce;
  }

  public FetchApi fetch() {
    return fetch;
  }

  public RoutesApi routes() {
    return routes;
  }

  public GroupApi groups() {
    return groups;
  }

  public TransactionApi transactions() {
    return transactions;
  }

  public TopicApi topics() {
    return topics;
  }

  public PartitionApi partitions() {
    return partitions;
  }

  public ClusterApi cluster() {
    return cluster;
  }

  public AccessApi access() {
    return access;
  }

  public BackupApi backup() {
    return backup;
  }

  public RestoreApi restore() {
    return restore;
  }

  @Override
  public void close() {
    fetch.close();
  }
}
