package dev.lockstep.server.coordinator;

import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.LeaderWatch;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutorService;

/** This node's part in consumer groups and transactions. */
public final class CoordinatorService implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofMillis(100);
  private static final int THREADS = 2;

  private final Cluster cluster;
  private final ExecutorService pool = Threads.pool("coordinator", THREADS);
  private final ExecutorService scans = Threads.pool("offset-scans", 1);
  private final CoordinatorLocator locator;
  private final DelegatingProposer proposer;
  private final TransactionEnlister enlister;
  private final HangingTransactionReaper reaper;
  private final RecordAgeCollector recordAges;
  private final ConsumerLag lags;
  private final GroupLister groupLister;
  private final OffsetExpiration offsetExpiration;
  private final MissedDeleteMonitor missedDeletes;
  private final CutParticipant cutParticipant;
  private final CutDriver cuts;
  private final CutEviction cutEviction;
  private final TransactionReports transactionReports;
  private final Map<Long, ActiveCoordinator> activeByGroup = new HashMap<>();
  private final LeaderWatch watch;

  /** The leaders here in which a transaction is open. */
  private final Set<Replica> inTransactions = new HashSet<>();

  private final PeriodicTask loop = new PeriodicTask("coordinators", INTERVAL, this::review);

  public CoordinatorService(Cluster cluster, Replicas replicas, PeerTransport transport) {
    this.cluster = cluster;
    locator = new CoordinatorLocator(cluster, pool);
    proposer = new DelegatingProposer(cluster.leaderClient(), replicas, pool);
    enlister = new TransactionEnlister(locator, proposer, pool);
    reaper = new HangingTransactionReaper(cluster, enlister);
    recordAges = new RecordAgeCollector(replicas, transport);
    lags = new ConsumerLag(cluster, locator, recordAges, pool, scans);
    groupLister = new GroupLister(cluster.routing(), locator, transport.rpc(), lags, pool);
    offsetExpiration = new OffsetExpiration(cluster.metadataCache(), lags);
    missedDeletes = new MissedDeleteMonitor(cluster.metadataCache(), lags, pool, scans);
    transactionReports = new TransactionReports(cluster, transport, groupLister, pool);
    cutParticipant = new CutParticipant(cluster, this::lead, pool);
    cuts = new CutDriver(cluster, transport.rpc());
    cutEviction = new CutEviction(cluster, transport);
    watch = cluster.watchLed();
    loop.start();
  }

  public TransactionEnlister enlister() {
    return enlister;
  }

  public ConsumerLag lags() {
    return lags;
  }

  public GroupLister groupLister() {
    return groupLister;
  }

  public MissedDeleteMonitor missedDeletes() {
    return missedDeletes;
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

  public CoordinatorLocator locator() {
    return locator;
  }

  /** Throws where to go instead, unless this node leads the coordinator. */
  public synchronized ActiveCoordinator lead(Partition coordinator) {
    Replica replica = cluster.routing().serving(coordinator);
    ActiveCoordinator active = activeByGroup.get(coordinator.id());
    if (active == null || active.isDeposed()) {
      active = new ActiveCoordinator(coordinator, replica, cluster, proposer, pool);
      activeByGroup.put(coordinator.id(), active);
    }
    return active;
  }

  private void review() {
    synchronized (this) {
      activeByGroup.values().removeIf(ActiveCoordinator::isDeposed);
    }
    for (Partition coordinator : locator.known()) {
      try {
        if (cluster.routing().ledReplica(coordinator).isPresent()) {
          lead(coordinator).review();
        }
      } catch (ApiException deposedOrDamaged) {
        // The next leader finds the pending work in the rows.
      }
    }
    watch.visit(this::noteTransactions, inTransactions::remove);
    if (!inTransactions.isEmpty()) {
      reaper.review();
    }
    if (!cluster.metadata().members().keySet().stream().allMatch(cluster.routing()::hasRoom)) {
      cutEviction.review();
    }
    offsetExpiration.review(led());
    missedDeletes.review(led());
  }

  private boolean noteTransactions(Partition partition, Replica leader) {
    if (leader.partitionLog().orElseThrow().transactions().open().isEmpty()) {
      inTransactions.remove(leader);
    } else {
      inTransactions.add(leader);
    }
    return false;
  }

  /** The coordinators that this node leads now. */
  public List<ActiveCoordinator> leading() {
    return locator.known().stream()
        .filter(coordinator -> cluster.routing().ledReplica(coordinator).isPresent())
        .map(this::lead)
        .toList();
  }

  private synchronized List<ActiveCoordinator> led() {
    return List.copyOf(activeByGroup.values());
  }

  @Override
  public void close() {
    loop.close();
    recordAges.close();
    pool.shutdown();
    scans.shutdown();
  }
}
