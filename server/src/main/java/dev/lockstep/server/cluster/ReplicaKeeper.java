package dev.lockstep.server.cluster;

import com.google.common.collect.Sets;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.flow.Loop;
import dev.lockstep.server.journal.Journal;
import dev.lockstep.server.peer.PeerLink;
import dev.lockstep.server.raft.GroupSpec;
import dev.lockstep.server.raft.Replicas;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens the replicas that the metadata places on this node, and removes those it has deleted. */
final class ReplicaKeeper implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicaKeeper.class);

  private final Catalog catalog;
  private final Replicas replicas;
  private final Journal journal;
  private final StateStore store;
  private final PeerLink link;
  private final Loop loop = new Loop("replica-keeper", Duration.ofSeconds(5), this::follow);
  private volatile @Nullable ClusterMetadata followed;

  ReplicaKeeper(
      Catalog catalog, Replicas replicas, Journal journal, StateStore store, PeerLink link) {
    this.catalog = catalog;
    this.replicas = replicas;
    this.journal = journal;
    this.store = store;
    this.link = link;
    catalog.changed().listen(loop::wake);
  }

  void start() {
    loop.start();
  }

  @SuppressWarnings("ReferenceEquality") // The metadata is a new object after each change.
  boolean isUpToDate() {
    return followed == catalog.current();
  }

  private void follow() throws IOException {
    if (isUpToDate()) {
      return;
    }
    ClusterMetadata metadata = catalog.current();
    link.noteAddresses(metadata.members().values());
    removeDeleted(metadata.deletedGroups());
    List<Partition> unopened = unopened(metadata);
    if (!unopened.isEmpty()) {
      // So that after a crash they open again without waiting for the metadata group's leader.
      store.flush();
    }
    for (Partition partition : unopened) {
      if (loop.isClosed()) {
        return;
      }
      open(partition);
    }
    followed = metadata;
  }

  private void removeDeleted(LongPredicate isDeleted) {
    Set<Long> deleted =
        Sets.union(journal.groups(), store.slots().keySet()).stream()
            .filter(isDeleted::test)
            .collect(Collectors.toSet());
    if (!deleted.isEmpty()) {
      replicas.remove(deleted);
    }
  }

  private List<Partition> unopened(ClusterMetadata metadata) {
    String self = MemberIds.of(link.self());
    var unopened = new ArrayList<Partition>();
    for (TopicRecord topic : metadata.topics().values()) {
      for (int number = 0; number < topic.getPartitionsCount(); number++) {
        var partition = new Partition(topic, number);
        if (partition.members().contains(self) && replicas.spec(partition.id()).isEmpty()) {
          unopened.add(partition);
        }
      }
    }
    return unopened;
  }

  private void open(Partition partition) throws IOException {
    try {
      replicas.open(
          new GroupSpec(
              partition.id(),
              partition.name(),
              partition.members(),
              slot -> new PartitionLog(slot, journal.entries())));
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
