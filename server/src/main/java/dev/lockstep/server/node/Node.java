package dev.lockstep.server.node;

import com.google.common.base.Throwables;
import com.google.common.net.HostAndPort;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.state.Abstention;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Member;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterFormation;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.listener.grpc.Descriptions;
import dev.lockstep.server.listener.grpc.GrpcListener;
import dev.lockstep.server.listener.grpc.admission.AdmissionInterceptor;
import dev.lockstep.server.listener.http.Endpoints;
import dev.lockstep.server.listener.http.HttpListener;
import dev.lockstep.server.listener.http.console.Console;
import dev.lockstep.server.membership.MembershipService;
import dev.lockstep.server.node.metrics.Metrics;
import dev.lockstep.server.replica.maintenance.LeaderTaskScheduler;
import dev.lockstep.server.replica.repair.RepairScheduler;
import dev.lockstep.server.replica.repair.SupersededRecords;
import dev.lockstep.server.replica.snapshot.SegmentReclaimer;
import dev.lockstep.server.replica.snapshot.Snapshotter;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.replica.verification.Scrubber;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.StartupException;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.Authenticator;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.DataDirectory;
import dev.lockstep.server.storage.disk.DiskSpace;
import dev.lockstep.server.storage.journal.Abstentions;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.server.transport.RollbackDetector;
import dev.lockstep.statemachine.store.CorruptTableException;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.security.Security;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One running node. */
public final class Node implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Node.class);
  private static final Duration JOIN_POLL = Duration.ofMillis(50);

  /** Slower, since each look asks every node about every replica. */
  private static final Duration CATCH_UP_POLL = Duration.ofMillis(250);

  /** Lets the call that met a corrupt file be answered before the node's ports close. */
  private static final Duration PAUSE_BEFORE_SALVAGE = Duration.ofMillis(500);

  private final NodeConfig config;
  private final Platform platform;
  private final Metrics metrics;
  private final Console console;
  private final CompletableFuture<Void> ready = new CompletableFuture<>();
  private final CompletableFuture<Void> terminated = new CompletableFuture<>();

  /** The last one opened is closed first. */
  private final Deque<AutoCloseable> parts = new ArrayDeque<>();

  private final AtomicBoolean salvaging = new AtomicBoolean();
  private volatile Optional<MembershipService> membershipService = Optional.empty();
  private volatile boolean caughtUp;
  private volatile boolean closed;

  private Node(NodeConfig config, Platform platform) {
    this.config = config;
    this.platform = platform;
    metrics = new Metrics(config, platform.clock(), this::isReady);
    console = new Console(config.name());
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
    // By default the JVM would go on dialling a peer's old address for 30 s.
    Security.setProperty("networkaddress.cache.ttl", "1");
    Security.setProperty("networkaddress.cache.negative.ttl", "1");
    var node = new Node(config, platform);
    try {
      node.open(/* corrupt= */ false);
      return node;
    } catch (IOException | RuntimeException e) {
      node.close();
      throw explain(e, config);
    }
  }

  /** Completes once the node has joined its cluster and has the current metadata. */
  public CompletableFuture<Void> ready() {
    return ready;
  }

  /** Completes when the node is closed; exceptionally if it failed, and must then be closed. */
  public CompletableFuture<Void> terminated() {
    return terminated;
  }

  private synchronized void open(boolean corrupt) throws IOException {
    Replicas.checkRatis();
    Optional<NodeTls> tls =
        config.security().tls().map(files -> own(new NodeTls(files, config.name())));
    DataDirectory directory =
        own(DataDirectory.open(config.dataDirectory(), config.name(), platform.disk()));
    Member self =
        Member.newBuilder()
            .setName(config.name())
            .setIncarnation(directory.identity().getIncarnation())
            .setAddress(config.advertise().toString())
            .setPeerAddress(config.peerAdvertise().toString())
            .setRack(config.rack())
            .setVersion(platform.release().version())
            .setLevel(platform.release().level())
            .build();
    PeerTransport transport =
        bind(
            "--peer-listen",
            config.peerListen(),
            () -> new PeerTransport(config, self, platform.network(), tls, platform.clock()));
    var formation = new ClusterFormation(transport, config.seeds());
    Optional<Founding> founding =
        Optional.of(directory.identity().getFounding())
            .filter(f -> directory.identity().hasFounding());
    // Before the first probe is answered: a member must never pass for an empty seed.
    founding.ifPresent(transport::belongTo);
    transport.start();
    founding.ifPresent(own -> formation.checkSeedsShare(own, directory.root()));
    Futures.onDone(
        transport.expelled(), (gone, none) -> fail(ClusterFormation.expelled(directory.root())));
    Futures.onDone(
        transport.duplicated(),
        (witness, none) -> fail(ClusterFormation.duplicated(witness, directory.root())));
    own(new DiskSpace(directory.root(), platform.disk(), transport::announceDiskFull));

    GrpcListener api = openToClients(tls);
    NodeStorage storage;
    try {
      storage =
          own(
              NodeStorage.open(
                  directory,
                  config.tuning(),
                  metrics.timed(platform.disk()),
                  corrupt,
                  this::storageFailed));
    } catch (DamageException e) {
      transport.announceFiles(Hello.Files.DAMAGED);
      formation.checkOthersCanRefill(founding.orElseThrow(() -> e), e, directory.root());
      LOG.error(
          "{} Node {} has moved its files to {}, and joins again with an empty disk.",
          e.getMessage(),
          config.name(),
          directory.setAside());
      closeParts();
      open(/* corrupt= */ false);
      return;
    }
    Abstentions abstentions = storage.journal().abstentions();
    transport.use(
        own(
            new RollbackDetector(
                directory.journal(),
                platform.disk(),
                storage.journal()::sequence,
                () -> abstentions.imposeOnAll(Abstention.Cause.ROLLBACK))));
    transport.announceFiles(Hello.Files.SOUND);
    salvaging.set(false);
    LOG.info(
        "Node {} serves gRPC on {} {} TLS and keeps its data in {}",
        config.name(),
        config.listen(),
        tls.isPresent() ? "with" : "without",
        directory.root());

    if (founding.isPresent()) {
      join(founding.get(), transport, storage, api);
    } else {
      Threads.start("formation", () -> form(formation, directory, transport, storage, api));
    }
  }

  private GrpcListener openToClients(Optional<NodeTls> tls) {
    var authenticator = new Authenticator(tls);
    tls.map(metrics::watch).ifPresent(this::own);
    var pages = new Endpoints(List.of(metrics.pages(), console.pages()));
    bind(
        "--http",
        config.http(),
        () ->
            new HttpListener(
                config.http(),
                tls,
                authenticator,
                () -> !terminated.isDone(),
                this::isReady,
                pages));
    AdmissionInterceptor guard =
        own(
            new AdmissionInterceptor(
                authenticator,
                config.security().limits(),
                config.tuning().memoryBudgetBytes(),
                metrics::countRefusal));
    return bind(
        "--listen",
        config.listen(),
        () -> new GrpcListener(config.listen(), tls, guard, metrics.callMeter()));
  }

  private void form(
      ClusterFormation formation,
      DataDirectory directory,
      PeerTransport transport,
      NodeStorage storage,
      GrpcListener api) {
    try {
      Optional<Founding> founding = formation.attempt();
      while (founding.isEmpty() && !closed) {
        Futures.after(JOIN_POLL).join();
        founding = formation.attempt();
      }
      synchronized (this) {
        if (founding.isPresent() && !closed) {
          directory.adopt(founding.get());
          transport.belongTo(founding.get());
          join(founding.get(), transport, storage, api);
        }
      }
    } catch (IOException | RuntimeException e) {
      fail(explain(e, config));
    }
  }

  private void join(
      Founding founding, PeerTransport transport, NodeStorage storage, GrpcListener api)
      throws IOException {
    Tuning tuning = config.tuning();
    Journal journal = storage.journal();
    StateStore store = storage.store();
    Replicas replicas =
        own(new Replicas(journal, store, transport, tuning, platform.clock(), platform.observer()));
    own(new Snapshotter(journal, store, replicas, tuning)).start();
    ReplicaHealth health = replicas.health();
    own(new SegmentReclaimer(
            journal, store, () -> health.troubledGroups().stream().noneMatch(health::hasLostRows)))
        .start();
    ReplicaVerifier verifier =
        own(new ReplicaVerifier(transport, replicas, store, journal.entries()));
    var superseded =
        new SupersededRecords(config.dataDirectory().resolve("superseded"), platform.disk());
    own(
        new RepairScheduler(
            replicas,
            journal,
            store,
            transport,
            verifier,
            superseded,
            tuning.background(),
            storage.stateDirectory().reserve()));
    own(new Scrubber(health, journal, store, tuning.background()));
    own(storage.stateDirectory().discardDamagedOnceRepaired(health));
    Cluster cluster = own(new Cluster(founding, replicas, journal, store, transport, tuning));
    own(new LeaderTaskScheduler(cluster, replicas, verifier, tuning.background()));
    MembershipService membershipService =
        own(new MembershipService(cluster, replicas, transport, verifier, tuning.background()));
    this.membershipService = Optional.of(membershipService);
    CoordinatorService coordinators = own(new CoordinatorService(cluster, replicas, transport));
    own(metrics.watch(cluster, replicas, journal, coordinators.lags()));
    own(console.show(() -> new Descriptions(cluster).overview(coordinators.lags())));
    transport.join();
    // These two stop first, so that the others notice at once and no call meets a closed part.
    parts.remove(transport);
    parts.remove(api);
    own(transport);
    own(api);
    // Without any metadata, it would tell callers that the cluster is empty.
    onceTrue(
        api,
        JOIN_POLL,
        () -> CompletableFuture.completedFuture(!cluster.metadataCache().isAwaited()),
        () -> {
          api.serve(cluster, verifier, membershipService, coordinators, tuning);
          onceTrue(
              api,
              JOIN_POLL,
              cluster::hasJoined,
              () -> announceJoined(cluster, membershipService, api));
        });
  }

  private void announceJoined(
      Cluster cluster, MembershipService membershipService, GrpcListener api) {
    LOG.info("Node {} has joined cluster {}", config.name(), cluster.metadataCache().clusterId());
    api.markReady(cluster.metadataCache());
    ready.complete(null);
    onceTrue(api, CATCH_UP_POLL, membershipService::hasCaughtUp, () -> caughtUp = true);
  }

  /** Asks again and again, for as long as the port is open. */
  private static void onceTrue(
      GrpcListener api,
      Duration pause,
      Callable<CompletableFuture<Boolean>> question,
      Runnable action) {
    Futures.onDone(
        Futures.attempt(question),
        (answer, failure) -> {
          if (api.isClosed()) {
            return;
          }
          if (failure == null && answer) {
            action.run();
          } else {
            Futures.onDone(
                Futures.after(pause), (over, none) -> onceTrue(api, pause, question, action));
          }
        });
  }

  private boolean isReady() {
    return caughtUp && !closed && !terminated.isDone();
  }

  private void storageFailed(StorageException cause) {
    if (!(cause instanceof CorruptTableException)) {
      fail(cause);
    } else if (salvaging.compareAndSet(false, true)) {
      LOG.error(
          "Node {} reopens its state, which is damaged: {}", config.name(), cause.getMessage());
      Threads.start("salvage", this::reopenSalvaged);
    }
  }

  /** All replicas share the one RocksDB, so all of them close while it is exchanged. */
  private void reopenSalvaged() {
    Futures.after(PAUSE_BEFORE_SALVAGE).join();
    synchronized (this) {
      try {
        if (!closed) {
          closeParts();
          open(/* corrupt= */ true);
        }
      } catch (IOException | RuntimeException e) {
        fail(explain(e, config));
      }
    }
  }

  /** No replica can be trusted to go on, so the node stops and leaves its groups to the others. */
  private void fail(RuntimeException cause) {
    if (terminated.completeExceptionally(cause)) {
      LOG.error("Node {} stops: {}", config.name(), cause.getMessage());
      Threads.start("shutdown", this::close);
    }
  }

  private <T extends AutoCloseable> T own(T part) {
    parts.push(part);
    return part;
  }

  private <T extends AutoCloseable> T bind(String option, HostAndPort address, Binder<T> binder) {
    try {
      return own(binder.bind());
    } catch (IOException e) {
      throw new StartupException(
          "Cannot listen on %s: %s. Free the port, or change %s."
              .formatted(address, Throwables.getRootCause(e).getMessage(), option),
          e);
    }
  }

  private static RuntimeException explain(Exception e, NodeConfig config) {
    if (e instanceof StorageException) {
      return new StartupException(e.getMessage() + " Nothing was deleted.", e);
    }
    if (e instanceof RuntimeException unchecked) {
      return unchecked;
    }
    String cause =
        e instanceof AccessDeniedException ? "no permission for " + e.getMessage() : e.getMessage();
    return new StartupException(
        "Cannot use the data directory " + config.dataDirectory() + ": " + cause, e);
  }

  /** Lets other replicas take over what this node leads, so that closing it stalls no write. */
  public void handOver() {
    membershipService.ifPresent(MembershipService::handOver);
  }

  @Override
  public synchronized void close() {
    closed = true;
    closeParts();
    terminated.complete(null);
  }

  private void closeParts() {
    caughtUp = false;
    membershipService = Optional.empty();
    while (!parts.isEmpty()) {
      try {
        parts.pop().close();
      } catch (Exception e) {
        if (!terminated.isDone() && !salvaging.get()) {
          LOG.warn("Node {} did not close cleanly", config.name(), e);
        }
      }
    }
  }

  private interface Binder<T> {
    T bind() throws IOException;
  }
}
