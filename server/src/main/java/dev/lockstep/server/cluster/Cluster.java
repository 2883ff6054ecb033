package dev.lockstep.server.cluster;

import dev.lockstep.internal.state.Founding;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.store.StateStore;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/** This node's part in its cluster. */
public final class Cluster implements AutoCloseable {
  private final Replicas replicas;
  private final Routing routing;
  private final MetadataCache metadataCache;
  private final CompactionNotes compactionNotes = new CompactionNotes();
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
      Tuning tuning)
      throws IOException {
    this.replicas = replicas;
    routing = new Routing(transport, replicas, tuning.failureTimeout());
    metadataCache = new MetadataCache(founding, replicas, routing);
    reports = new StatusCollector(transport, replicas, metadataCache, compactionNotes);
    keyCheckParticipant = new KeyCheckParticipant(transport, metadataCache, routing);
    controller = new Controller(metadataCache, routing, reports, keyCheckParticipant);
    reconciler = new ReplicaReconciler(metadataCache, replicas, journal, store, transport);
    reconciler.start();
  }

  public Routing routing() {
    return routing;
  }

  public MetadataCache metadataCache() {
    return metadataCache;
  }

  public CompactionNotes compactionNotes() {
    return compactionNotes;
  }

  public StatusCollector reports() {
    return reports;
  }

  public Controller controller() {
    return controller;
  }

  /** Whether this node has a sound replica of the group, and will keep it through that move. */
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
