package dev.lockstep.server.cluster;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.lockstep.server.consensus.GroupSpec;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens the replicas that the metadata places on this node, and removes those it has deleted or
 * moved away.
 */
final class ReplicaReconciler implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicaReconciler.class);

  private final MetadataCache metadataCache;
  private final Replicas replicas;
  private final Journal journal;
  private final StateStore store;
  private final PeerTransport transport;
  private final String self;
  private final PeriodicTask loop =
      new PeriodicTask("replica-reconciler", Duration.ofSeconds(5), this::reconcile);
  private volatile @Nullable ClusterMetadata reconciled;

  /** Those that involve this node. They are durable, so a crash cannot bring older ones back. */
  private volatile Map<Long, Partition> own = Map.of();

  ReplicaReconciler(
      MetadataCache metadataCache,
      Replicas replicas,
      Journal journal,
      StateStore store,
      PeerTransport transport) {
    this.metadataCache = metadataCache;
    this.replicas = replicas;
    this.journal = journal;
    this.store = store;
    this.transport = transport;
    self = transport.selfId();
    metadataCache.changed().listen(loop::wake);
  }

  void start() {
    // Before the transport takes its first call.
    transport.noteMembers(
        metadataCache.current().members().values(), metadataCache.current().gone());
    loop.start();
  }

  @SuppressWarnings("ReferenceEquality") // The metadata is a new object after each change.
  boolean isUpToDate() {
    return reconciled == metadataCache.current();
  }

  /** Whether no placement that this node has yet to hear of can make it delete the replica. */
  boolean keepsThrough(long group, long epoch) {
    Partition partition = own.get(group);
    return partition != null && partition.placement().getEpoch() >= epoch;
  }

  private void reconcile() throws IOException {
    if (isUpToDate()) {
      return;
    }
    ClusterMetadata metadata = metadataCache.current();
    transport.noteMembers(metadata.members().values(), metadata.gone());
    Map<Long, Partition> all = Maps.uniqueIndex(Partition.allOf(metadata), Partition::id);
    Map<Long, Partition> involved = Map.copyOf(Maps.filterValues(all, p -> p.involves(self)));
    remove(
        metadata
            .deletedGroups()
            .or(group -> all.containsKey(group) && !involved.containsKey(group)));
    ClusterMetadata last = reconciled;
    if (involved.values().stream().anyMatch(p -> !keepsThrough(p.id(), p.placement().getEpoch()))
        || (last != null && !last.gone().equals(metadata.gone()))) {
      // So that after a crash they open again without waiting for the metadata group's leader.
      store.flush();
    }
    own = involved;
    for (Partition partition : all.values()) {
      if (loop.isClosed()) {
        return;
      }
      if (partition.involves(self)
          && (replicas.spec(partition.id()).isEmpty() || hasForgottenItsMove(partition))) {
        open(partition);
      }
    }
    reconciled = metadata;
  }

  /** After a rollback it waits for a leader as a newcomer, and the group may wait for its vote. */
  private boolean hasForgottenItsMove(Partition partition) {
    return partition.members().contains(self)
        && replicas.newcomers().containsKey(partition.id())
        && replicas.abstentions().of(partition.id()).isPresent();
  }

  private void remove(LongPredicate isUnwanted) {
    Set<Long> unwanted =
        Sets.union(journal.groups(), store.keyspaces().keySet()).stream()
            .filter(isUnwanted::test)
            .collect(Collectors.toSet());
    if (!unwanted.isEmpty()) {
      replicas.remove(unwanted);
    }
  }

  private void open(Partition partition) throws IOException {
    try {
      replicas.open(
          new GroupSpec(
              partition.id(),
              partition.name(),
              () -> own.getOrDefault(partition.id(), partition).members(),
              !partition.members().contains(self),
              keyspace ->
                  partition.isCoordinator()
                      ? new PartitionLog(keyspace, journal.entries(), Coordinator::new)
                      : new PartitionLog(keyspace, journal.entries())));
    } catch (StateClosedException e) {
      throw e;
    } catch (StorageException e) {
      LOG.error("The replica of {} stays closed: {}", partition.name(), e.getMessage());
    }
  }

  @Override
  public void close() {
    loop.close();
  }
}
