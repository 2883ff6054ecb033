package dev.lockstep.server.cluster;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.storage.disk.DiskSpace;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.store.StateStore;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;

/** This node's part in its cluster. */
public final class Cluster implements AutoCloseable {
  private final Replicas replicas;
  private final PeerTransport transport;
  private final Routing routing;
  private final LeaderClient leaderClient;
  private final MetadataCache metadataCache;
  private final CompactionStalls compactionStalls = new CompactionStalls();
  private final StatusCollector reports;
  private final KeyCheckParticipant keyCheckParticipant;
  private final Controller controller;
  private final ReplicaReconciler reconciler;

  /** Opens the metadata replica, and goes on to open the others in the background. */
  public Cluster(
      Founding founding,
      Replicas replicas,
      Journal journal,
      StateStore store,
      PeerTransport transport,
      DiskSpace disk,
      Tuning tuning)
      throws IOException {
    this.replicas = replicas;
    this.transport = transport;
    routing = new Routing(transport, replicas, tuning.failureTimeout());
    leaderClient = new LeaderClient(transport.rpc(), routing);
    metadataCache = new MetadataCache(founding, replicas, routing, leaderClient);
    reports = new StatusCollector(transport, replicas, metadataCache, compactionStalls, disk);
    keyCheckParticipant = new KeyCheckParticipant(leaderClient, metadataCache, routing);
    controller = new Controller(metadataCache, routing, reports, keyCheckParticipant);
    transport.rpc().serve(Frame.BodyCase.PROPOSE, this::answerPropose);
    reconciler = new ReplicaReconciler(metadataCache, replicas, journal, store, transport);
    reconciler.start();
  }

  public LeaderClient leaderClient() {
    return leaderClient;
  }

  public Routing routing() {
    return routing;
  }

  public MetadataCache metadataCache() {
    return metadataCache;
  }

  /** This node's copy, which may be behind. */
  public ClusterMetadata metadata() {
    return metadataCache.current();
  }

  public CompactionStalls compactionStalls() {
    return compactionStalls;
  }

  public StatusCollector reports() {
    return reports;
  }

  public Controller controller() {
    return controller;
  }

  /** Has the controller commit the operation to the metadata, from any node. */
  public CompletableFuture<?> proposeAtController(Operation.Builder operation) {
    return leaderClient.call(
        metadataCache, Frame.newBuilder().setPropose(operation), LeaderClient.PROPOSAL_TIMEOUT);
  }

  private CompletableFuture<Frame.Builder> answerPropose(Frame call) {
    return controller.propose(call.getPropose().toBuilder()).thenApply(done -> Frame.newBuilder());
  }

  /** For a background task, which should not visit every partition in every pass. */
  public LeaderWatch watchLed() {
    return new LeaderWatch(metadataCache, replicas, transport);
  }

  /** Visits each partition that this node leads, with its replica. */
  public void forEachLed(BiConsumer<Partition, Replica> action) {
    for (Partition partition : Partition.allOf(metadataCache.current())) {
      routing.ledReplica(partition).ifPresent(replica -> action.accept(partition, replica));
    }
  }

  /** Whether this node has a healthy replica of the group, and will keep it through that move. */
  public boolean isReadyToVote(long group, long epoch) {
    return (group == metadataCache.id() || reconciler.keepsThrough(group, epoch))
        && replicas.get(group).filter(replica -> !replica.isClosed()).isPresent()
        && replicas.health().of(group).isEmpty();
  }

  /** Whether this node has the current metadata, and has opened the replicas that it calls for. */
  public CompletableFuture<Boolean> hasJoined() {
    return metadataCache
        .catchUp()
        .handle((caughtUp, failure) -> failure == null && reconciler.isUpToDate());
  }

  @Override
  public void close() {
    reconciler.close();
    keyCheckParticipant.close();
  }
}
