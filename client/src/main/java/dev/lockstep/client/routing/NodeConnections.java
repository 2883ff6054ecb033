package dev.lockstep.client.routing;

import static java.util.stream.Collectors.joining;

import dev.lockstep.api.v1.NodeAddress;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The addresses that the user gave, and the members of the cluster that they led to. */
final class NodeConnections {
  private final Map<String, NodeConnection> byAddress = new HashMap<>();
  private final Map<String, NodeConnection> members = new ConcurrentHashMap<>();
  private final List<NodeConnection> seeds;
  private final Credentials credentials;
  private volatile @Nullable NodeConnection lastToAnswer;
  private boolean closed;

  NodeConnections(List<String> seedAddresses, Credentials credentials) {
    this.credentials = credentials;
    seeds = seedAddresses.stream().distinct().map(this::at).toList();
  }

  private synchronized NodeConnection at(String address) {
    NodeConnection node =
        byAddress.computeIfAbsent(
            address, unknown -> new NodeConnection(address, credentials.forChannel()));
    if (closed) {
      node.close();
    }
    return node;
  }

  void learn(NodeAddress member) {
    members.put(member.getNode(), at(member.getAddress()));
  }

  @Nullable NodeConnection named(String name) {
    return members.get(name);
  }

  void answered(NodeConnection node) {
    node.setUnreachable(false);
    lastToAnswer = node;
  }

  /** Every node worth asking, the likeliest to answer first. */
  List<NodeConnection> candidates() {
    var all = new LinkedHashSet<NodeConnection>();
    NodeConnection preferred = lastToAnswer;
    if (preferred != null) {
      all.add(preferred);
    }
    all.addAll(members.values());
    // A seed is usually a member under another name, but it is the way back if all have moved.
    if (members.values().stream().allMatch(NodeConnection::isUnreachable)) {
      all.addAll(seeds);
    }
    var ordered = new ArrayList<>(all);
    ordered.sort(Comparator.comparing(NodeConnection::isUnreachable));
    return ordered;
  }

  boolean isMajority(Collection<NodeConnection> some) {
    return members.values().stream().filter(some::contains).count() * 2 > members.size();
  }

  /** Widens the last failure of a call to what is wrong with the cluster, if that is plain. */
  LockstepException explain(LockstepException last) {
    return explain(last, members.keySet());
  }

  /** The same, for work that needs a majority of these nodes. */
  LockstepException explain(LockstepException last, Collection<String> voters) {
    List<NodeConnection> candidates = candidates();
    if (candidates.stream().allMatch(NodeConnection::isUnreachable)) {
      return new LockstepException(
          Reason.NODE_UNAVAILABLE,
          "No node answers at %s. Check the addresses, and that the cluster is running. %s %s"
              .formatted(list(candidates), credentials.advice(), last.getMessage()));
    }
    List<NodeConnection> down =
        voters.stream()
            .map(members::get)
            .filter(Objects::nonNull)
            .filter(NodeConnection::isUnreachable)
            .toList();
    if (down.isEmpty() || down.size() * 2 < voters.size()) {
      return last;
    }
    String why =
        "There is no majority (quorum), and so no leader: %s of %s nodes cannot be reached (%s)."
            .formatted(down.size(), voters.size(), list(down));
    return last.reason() == Reason.NOT_ENOUGH_REPLICAS
        ? new LockstepException(last.reason(), why + " " + last.getMessage())
        : ErrorTranslator.noLeader(why, last);
  }

  private static String list(List<NodeConnection> nodes) {
    return nodes.stream().map(NodeConnection::toString).sorted().collect(joining(", "));
  }

  synchronized void close() {
    closed = true;
    byAddress.values().forEach(NodeConnection::close);
  }
}
