package dev.lockstep.server.node;

import com.google.common.collect.Lists;
import com.google.common.net.HostAndPort;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.state.Abstention;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Member;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.console.ConsoleApi;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.consensus.clock.ClockReading;
import dev.lockstep.server.consensus.ratis.RatisEngine;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.membership.MembershipService;
import dev.lockstep.server.node.metrics.Metrics;
import dev.lockstep.server.replica.maintenance.LeaderTaskScheduler;
import dev.lockstep.server.replica.repair.RepairScheduler;
import dev.lockstep.server.replica.repair.SupersededRecords;
import dev.lockstep.server.replica.snapshot.SegmentReclaimer;
import dev.lockstep.server.replica.snapshot.Snapshotter;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.replica.verification.Scrubber;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.StartupException;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.runtime.diagnostics.DiagnosticFiles;
import dev.lockstep.server.runtime.diagnostics.ProcessDetails;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.JwtVerifier;
import dev.lockstep.server.security.audit.AuditLog;
import dev.lockstep.server.storage.disk.DataDirectory;
import dev.lockstep.server.storage.disk.DiskSpace;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.server.transport.RollbackDetector;
import dev.lockstep.statemachine.store.StateStore;
import java.io.IOException;
import java.security.Security;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One running node: it wires the components, from the bottom layer up, and closes them. */
public final class Node implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Node.class);

  private final NodeConfig config;
  private final Platform platform;
  private final boolean listens;
  private final Lifecycle lifecycle;
  private final StorageRecovery recovery;
  private final Metrics metrics;
  private final DiagnosticFiles diagnostics;
  private final CompletableFuture<Void> ready = new CompletableFuture<>();
  private volatile Readiness readiness = new Readiness();
  private volatile Optional<MembershipService> membership = Optional.empty();
  private volatile Optional<Broker> broker = Optional.empty();

  private Node(NodeConfig config, Platform platform, ProcessDetails process, boolean listens) {
    this.listens = listens;
    this.config = config;
    this.platform = platform;
    lifecycle = new Lifecycle(config);
    recovery = new StorageRecovery(config, lifecycle, this::open);
    metrics = new Metrics(config, platform.clock(), this::isReady);
    diagnostics = new DiagnosticFiles(process, metrics::text);
  }

  /**
   * Returns once the data is open and the ports are bound, which may be long before {@link #ready}.
   *
   * @throws StartupException if the node cannot start
   */
  public static Node start(NodeConfig config) {
    return start(config, Platform.REAL);
  }

  public static Node start(NodeConfig config, Platform platform) {
    return start(new Node(config, platform, ProcessDetails.NONE, /* listens= */ true));
  }

  /** For a node that has its process to itself. */
  public static Node start(NodeConfig config, ProcessDetails process) {
    return start(new Node(config, Platform.REAL, process, /* listens= */ true));
  }

  /** It binds only the peer port, and is called through {@link #broker}. */
  public static Node startWithoutListeners(NodeConfig config) {
    return start(new Node(config, Platform.REAL, ProcessDetails.NONE, /* listens= */ false));
  }

  private static Node start(Node node) {
    // By default the JVM would go on dialling a peer's old address for 30 s.
    Security.setProperty("networkaddress.cache.ttl", "1");
    Security.setProperty("networkaddress.cache.negative.ttl", "1");
    node.lifecycle.start(node::open);
    return node;
  }

  /** Completes once the node has joined its cluster and has the current metadata. */
  public CompletableFuture<Void> ready() {
    return ready;
  }

  /** Call once the node is {@link #ready}. Recovery from damaged storage replaces it. */
  public Broker broker() {
    return broker.orElseThrow();
  }

  /** Completes when the node is closed; exceptionally if it failed, and must then be closed. */
  public CompletableFuture<Void> terminated() {
    return lifecycle.terminated();
  }

  /** Lets other replicas take over what this node leads, so that closing it stalls no write. */
  public void handOver() {
    membership.ifPresent(MembershipService::handOver);
  }

  @Override
  public void close() {
    lifecycle.close();
  }

  /** What needs no cluster. */
  private void open() throws IOException {
    RatisEngine.checkVersion();
    Optional<NodeTls> tls =
        config.security().tls().map(files -> own(new NodeTls(files, config.name())));
    DataDirectory directory =
        own(DataDirectory.open(config.dataDirectory(), config.name(), platform.disk()));
    PeerTransport transport =
        lifecycle.bind(
            "--peer-listen",
            config.peerListen(),
            () ->
                new PeerTransport(
                    config, describe(directory), platform.network(), tls, platform.clock()));
    var bootstrap = new Bootstrap(lifecycle, directory, transport, config.seeds());
    DiskSpace diskSpace =
        own(new DiskSpace(directory.root(), platform.disk(), transport::announceDiskFull));
    tls.map(metrics::watch).ifPresent(this::own);
    var audit =
        new AuditLog(
            config.name(),
            directory.root(),
            config.tuning().auditBytes(),
            platform.clock(),
            metrics.traffic()::auditFailed);
    AccessControl access =
        own(
            new AccessControl(
                tls,
                config.security().limits(),
                config.tuning().memoryBudgetBytes(),
                metrics.traffic()::refused,
                audit));
    config
        .security()
        .oidc()
        .ifPresent(oidc -> access.authenticator().trust(own(new JwtVerifier(oidc))));
    own(metrics.watch(access));
    Optional<Listeners> listeners =
        listens
            ? Optional.of(new Listeners(config, lifecycle, tls, access, metrics, this::isReady))
            : Optional.empty();
    Optional<NodeStorage> storage =
        recovery.open(directory, metrics.timed(platform.disk()), transport, bootstrap);
    if (storage.isEmpty()) {
      return;
    }
    Journal journal = storage.get().journal();
    transport.use(
        own(
            new RollbackDetector(
                directory.journal(),
                platform.disk(),
                journal::sequence,
                () -> journal.abstentions().imposeOnAll(Abstention.Cause.ROLLBACK))));
    transport.announceFiles(Hello.Files.SOUND);
    LOG.info(
        "Node {} serves gRPC on {} {} TLS and keeps its data in {}",
        config.name(),
        config.listen(),
        tls.isPresent() ? "with" : "without",
        directory.root());
    bootstrap.join(
        founding -> join(founding, transport, storage.get(), diskSpace, access, listeners));
  }

  private void join(
      Founding founding,
      PeerTransport transport,
      NodeStorage storage,
      DiskSpace diskSpace,
      AccessControl access,
      Optional<Listeners> listeners)
      throws IOException {
    Tuning tuning = config.tuning();
    Journal journal = storage.journal();
    StateStore store = storage.store();
    var engine =
        new RatisEngine(journal, store, transport, tuning, platform.clock(), platform.observer());
    Replicas replicas = own(new Replicas(journal, store, engine));
    ReplicaVerifier verifier = maintain(replicas, transport, storage);
    Cluster cluster =
        own(new Cluster(founding, replicas, journal, store, transport, diskSpace, tuning));
    own(
        new LeaderTaskScheduler(
            cluster,
            replicas,
            verifier,
            tuning.background(),
            () -> ClockReading.take(platform.clock(), transport)));
    MembershipService members =
        own(
            new MembershipService(
                cluster,
                replicas,
                transport,
                verifier,
                storage.stateDirectory().reserve(),
                platform.clock(),
                tuning.background()));
    CoordinatorService coordinators = own(new CoordinatorService(cluster, replicas, transport));
    own(metrics.watch(cluster, replicas, journal, coordinators));
    Broker serving =
        own(
            Broker.open(
                cluster,
                verifier,
                members,
                coordinators,
                access,
                metrics.traffic(),
                diagnostics,
                platform.clock(),
                tuning));
    ConsoleApi views =
        own(
            ConsoleApi.open(
                serving, cluster, coordinators, transport.rpc(), metrics.traffic().byTopic()));
    broker = Optional.of(serving);
    transport.join();
    // So that the other nodes notice at once when this one stops.
    lifecycle.closeFirst(transport);
    listeners.ifPresent(Listeners::attach);
    membership = Optional.of(members);
    own(() -> membership = Optional.empty());
    readiness = own(new Readiness());
    readiness.watch(
        cluster,
        members,
        () -> listeners.ifPresent(ports -> ports.serve(serving, views)),
        () -> {
          LOG.info(
              "Node {} has joined cluster {}", config.name(), cluster.metadataCache().clusterId());
          access.authenticator().follow(cluster.metadataCache());
          listeners.ifPresent(ports -> ports.markReady(serving));
          members.markServing();
          ready.complete(null);
        });
  }

  /** Starts the background work on local replicas: snapshots, scrubbing and repair. */
  private ReplicaVerifier maintain(Replicas replicas, PeerTransport transport, NodeStorage storage)
      throws IOException {
    Journal journal = storage.journal();
    StateStore store = storage.store();
    ReplicaHealth health = replicas.health();
    BackgroundConfig background = config.tuning().background();
    own(new Snapshotter(journal, store, replicas, config.tuning())).start();
    own(new SegmentReclaimer(journal, store, health::hasAllRows)).start();
    ReplicaVerifier verifier =
        own(new ReplicaVerifier(transport, replicas, store, journal.entries()));
    own(
        new RepairScheduler(
            replicas,
            journal,
            store,
            transport,
            verifier,
            new SupersededRecords(config.dataDirectory().resolve("superseded"), platform.disk()),
            background,
            storage.stateDirectory().reserve()));
    own(new Scrubber(health, journal, store, background));
    own(storage.stateDirectory().discardDamagedOnceRepaired(health));
    return verifier;
  }

  private Member describe(DataDirectory directory) {
    return Member.newBuilder()
        .setName(config.name())
        .setIncarnation(directory.identity().getIncarnation())
        .setAddress(config.advertise().toString())
        .setPeerAddress(config.peerAdvertise().toString())
        .addAllKafkaAddresses(Lists.transform(config.kafka().advertise(), HostAndPort::toString))
        .setRack(config.rack())
        .setVersion(platform.release().version())
        .setLevel(platform.release().level())
        .build();
  }

  private boolean isReady() {
    return readiness.isCaughtUp() && lifecycle.isRunning();
  }

  private <T extends AutoCloseable> T own(T component) {
    return lifecycle.own(component);
  }
}
