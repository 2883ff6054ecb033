package dev.lockstep.server.repair;

import com.google.common.collect.Sets;
import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.server.flow.Loop;
import dev.lockstep.server.inspect.Tally;
import dev.lockstep.server.inspect.Witnesses;
import dev.lockstep.server.peer.PeerLink;
import dev.lockstep.server.raft.Replica;
import dev.lockstep.server.raft.Replicas;
import dev.lockstep.statemachine.replica.CopyMark;
import dev.lockstep.statemachine.store.Slot;
import dev.lockstep.statemachine.store.StateStore;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Compares each replica that has a {@link CopyMark} with the members it names, once they are up.
 */
final class CopyConfirmer implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofSeconds(2);

  private final Replicas replicas;
  private final StateStore store;
  private final PeerLink link;
  private final Witnesses witnesses;

  /** The value is new after each copy, so that no pass drops a group that it has not looked at. */
  private final Map<Long, Object> marked = new ConcurrentHashMap<>();

  private final Loop loop = new Loop("copy-confirmer", INTERVAL, this::review);

  CopyConfirmer(Replicas replicas, StateStore store, PeerLink link, Witnesses witnesses) {
    this.replicas = replicas;
    this.store = store;
    this.link = link;
    this.witnesses = witnesses;
    store.slots().keySet().forEach(this::watch);
    loop.start();
  }

  void watch(long group) {
    marked.put(group, new Object());
  }

  private void review() {
    for (Map.Entry<Long, Object> entry : Map.copyOf(marked).entrySet()) {
      if (loop.isClosed()) {
        return;
      }
      long group = entry.getKey();
      Optional<Slot> slot = store.find(group).filter(own -> !CopyMark.unconfirmedBy(own).isEmpty());
      if (slot.isEmpty()) {
        marked.remove(group, entry.getValue());
      } else {
        replicas.get(group).ifPresent(replica -> confirm(replica, slot.get()));
      }
    }
  }

  private void confirm(Replica replica, Slot slot) {
    List<String> members = replica.spec().placement();
    Set<String> before = CopyMark.unconfirmedBy(slot);
    if (!members.contains(replica.member())
        || before.stream().allMatch(member -> members.contains(member) && !link.isUp(member))) {
      return;
    }
    Tally tally =
        witnesses.compare(replica.group(), members, members, InspectCall.Depth.DIGEST).join();
    slot.exclusively(
        () -> {
          // A copy made meanwhile has closed the replica, and has not been compared.
          if (!replica.isClosed() && tally.voteOf(replica.member()).isPresent()) {
            CopyMark.set(slot, Sets.intersection(before, tally.unconfirmed(replica.member())));
          }
        });
  }

  @Override
  public void close() {
    loop.close();
  }
}
