package dev.lockstep.server.replica.repair;

import com.google.common.collect.Sets;
import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.replica.verification.DigestVote;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.replica.CopyMark;
import dev.lockstep.statemachine.store.Keyspace;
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
  private final PeerTransport transport;
  private final ReplicaVerifier verifier;

  /** The value is new after each copy, so that no pass drops a group that it has not looked at. */
  private final Map<Long, Object> marked = new ConcurrentHashMap<>();

  private final PeriodicTask loop = new PeriodicTask("copy-confirmer", INTERVAL, this::review);

  CopyConfirmer(
      Replicas replicas, StateStore store, PeerTransport transport, ReplicaVerifier verifier) {
    this.replicas = replicas;
    this.store = store;
    this.transport = transport;
    this.verifier = verifier;
    store.keyspaces().keySet().forEach(this::watch);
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
      Optional<Keyspace> keyspace =
          store.find(group).filter(own -> !CopyMark.unconfirmedBy(own).isEmpty());
      if (keyspace.isEmpty()) {
        marked.remove(group, entry.getValue());
      } else {
        replicas.get(group).ifPresent(replica -> confirm(replica, keyspace.get()));
      }
    }
  }

  private void confirm(Replica replica, Keyspace keyspace) {
    List<String> members = replica.spec().placement();
    Set<String> before = CopyMark.unconfirmedBy(keyspace);
    if (!members.contains(replica.member())
        || before.stream()
            .allMatch(member -> members.contains(member) && !transport.isUp(member))) {
      return;
    }
    DigestVote vote =
        verifier.compare(replica.group(), members, members, InspectCall.Depth.DIGEST).join();
    keyspace.exclusively(
        () -> {
          // A copy made meanwhile has closed the replica, and has not been compared.
          if (!replica.isClosed() && vote.voteOf(replica.member()).isPresent()) {
            CopyMark.set(keyspace, Sets.intersection(before, vote.unconfirmed(replica.member())));
          }
        });
  }

  @Override
  public void close() {
    loop.close();
  }
}
