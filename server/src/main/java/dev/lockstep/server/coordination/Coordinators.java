package dev.lockstep.server.coordination;

import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.flow.Loop;
import dev.lockstep.server.flow.Threads;
import dev.lockstep.server.peer.PeerLink;
import dev.lockstep.server.raft.Replica;
import dev.lockstep.server.raft.Replicas;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;

/** This node's part in consumer groups and transactions. */
public final class Coordinators implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofMillis(100);
  private static final int THREADS = 2;

  private final Cluster cluster;
  private final ExecutorService pool = Threads.pool("coordinator", THREADS);
  private final Courier courier;
  private final Enlistments enlistments;
  private final Strays strays;
  private final Lags lags;
  private final OffsetCleanup cleanup;
  private final CutParticipant cutParticipant;
  private final CutDriver cuts;
  private final HoldEviction holdEviction;
  private final TransactionReports transactionReports;
  private final Map<Long, Tenure> tenures = new HashMap<>();
  private final Loop loop = new Loop("coordinators", INTERVAL, this::review);

  public Coordinators(Cluster cluster, Replicas replicas, PeerLink link) {
    this.cluster = cluster;
    courier = new Courier(cluster, replicas, link, pool);
    enlistments = new Enlistments(courier, pool);
    strays = new Strays(cluster, enlistments);
    lags = new Lags(cluster, link, pool);
    cleanup = new OffsetCleanup(cluster.catalog(), lags);
    transactionReports = new TransactionReports(cluster, link, pool);
    cutParticipant = new CutParticipant(cluster, link, this::lead, pool);
    cuts = new CutDriver(cluster, link, cutParticipant);
    holdEviction = new HoldEviction(cluster, link);
    loop.start();
  }

  public Enlistments enlistments() {
    return enlistments;
  }

  public Lags lags() {
    return lags;
  }

  public CutParticipant cutParticipant() {
    return cutParticipant;
  }

  public CutDriver cuts() {
    return cuts;
  }

  public TransactionReports transactionReports() {
    return transactionReports;
  }

  /** Every coordinator, by number. Empty if the cluster has never had a group or a transaction. */
  public CompletableFuture<List<Partition>> all() {
    // Any name will do to learn whether they exist.
    return find("").thenApply(found -> Courier.coordinatorsIn(cluster.catalog().current()));
  }

  /** The coordinator of a group or a transactional id. The first call in a cluster creates them. */
  public CompletableFuture<Partition> provide(String name) {
    return courier.coordinatorOf(name);
  }

  /** Empty if the cluster has never had a group or a transaction. */
  public CompletableFuture<Optional<Partition>> find(String name) {
    return courier.findCoordinatorOf(name);
  }

  /** Throws where to go instead, unless this node leads the coordinator. */
  public synchronized Tenure lead(Partition coordinator) {
    Replica replica = cluster.routing().serving(coordinator);
    Tenure tenure = tenures.get(coordinator.id());
    if (tenure == null || tenure.isOver()) {
      tenure = new Tenure(coordinator, replica, cluster.routing(), courier, pool);
      tenures.put(coordinator.id(), tenure);
    }
    return tenure;
  }

  private void review() {
    synchronized (this) {
      tenures.values().removeIf(Tenure::isOver);
    }
    for (Partition coordinator : Courier.coordinatorsIn(cluster.catalog().current())) {
      try {
        if (cluster
            .routing()
            .replica(coordinator)
            .filter(own -> own.leadership().isReady())
            .isPresent()) {
          lead(coordinator).review();
        }
      } catch (ApiException deposedOrDamaged) {
        // The next leader finds all that is to do in the rows.
      }
    }
    strays.review();
    holdEviction.review();
    cleanup.review(led());
  }

  private synchronized List<Tenure> led() {
    return List.copyOf(tenures.values());
  }

  @Override
  public void close() {
    loop.close();
    pool.shutdown();
  }
}
