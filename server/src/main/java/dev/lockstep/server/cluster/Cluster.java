package dev.lockstep.server.cluster;

import dev.lockstep.internal.state.Founding;
import dev.lockstep.server.config.Tuning;
import dev.lockstep.server.journal.Journal;
import dev.lockstep.server.peer.PeerLink;
import dev.lockstep.server.raft.Replicas;
import dev.lockstep.statemachine.store.StateStore;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/** This node's part in its cluster. */
public final class Cluster implements AutoCloseable {
  private final Replicas replicas;
  private final Routing routing;
  private final Catalog catalog;
  private final RoundNotes roundNotes = new RoundNotes();
  private final Reports reports;
  private final KeyInspector keyInspector;
  private final Controller controller;
  private final ReplicaKeeper keeper;

  /** Opens the metadata replica, and goes on to open the others in the background. */
  public Cluster(
      Founding founding,
      Replicas replicas,
      Journal journal,
      StateStore store,
      PeerLink link,
      Tuning tuning)
      throws IOException {
    this.replicas = replicas;
    routing = new Routing(link, replicas, tuning.failureTimeout());
    catalog = new Catalog(founding, replicas, routing);
    reports = new Reports(link, replicas, catalog, roundNotes);
    keyInspector = new KeyInspector(link, catalog, routing);
    controller = new Controller(catalog, routing, reports, keyInspector);
    keeper = new ReplicaKeeper(catalog, replicas, journal, store, link);
    keeper.start();
  }

  public Routing routing() {
    return routing;
  }

  public Catalog catalog() {
    return catalog;
  }

  public RoundNotes roundNotes() {
    return roundNotes;
  }

  public Reports reports() {
    return reports;
  }

  public Controller controller() {
    return controller;
  }

  /** Whether this node has a sound replica of the group, and will keep it through that move. */
  public boolean isReadyToVote(long group, long epoch) {
    return (group == catalog.id() || keeper.keepsThrough(group, epoch))
        && replicas.get(group).filter(replica -> !replica.isClosed()).isPresent()
        && replicas.health().of(group).isEmpty();
  }

  /** Whether this node has the current metadata, and has opened the replicas that it calls for. */
  public CompletableFuture<Boolean> hasJoined() {
    return catalog.catchUp().handle((caughtUp, failure) -> failure == null && keeper.isUpToDate());
  }

  @Override
  public void close() {
    keeper.close();
    keyInspector.close();
  }
}
