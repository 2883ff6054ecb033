package dev.lockstep.server.node.metrics;

import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.ReplicationFactor;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * How the other nodes keep up with the partitions that this one leads, at one scrape. Peers go by
 * name, so that a node's new incarnation carries on the old one's series.
 */
final class FollowerGauges {
  private final Routing routing;
  private final Map<String, Integer> up = new HashMap<>();
  private final Map<String, Integer> outOfSync = new HashMap<>();
  private final Map<String, Long> lags = new HashMap<>();
  private int led;
  private int underReplicated;
  private int atRisk;

  FollowerGauges(Routing routing, Collection<String> members) {
    this.routing = routing;
    for (String member : members) {
      if (!routing.isSelf(member)) {
        String peer = MemberIds.nameOf(member);
        up.merge(peer, routing.isUp(member) ? 1 : 0, Math::max);
        outOfSync.put(peer, 0);
        lags.put(peer, 0L);
      }
    }
  }

  void countLed(Partition partition, ReplicaReport report) {
    List<String> members = partition.members();
    List<String> behind =
        members.stream()
            .filter(m -> !routing.isSelf(m) && !report.getFollowersInSyncList().contains(m))
            .toList();
    led++;
    int inSync = members.size() - behind.size();
    underReplicated += inSync < partition.topic().getReplication() ? 1 : 0;
    atRisk += ReplicationFactor.isAtRisk(partition, inSync) ? 1 : 0;
    behind.forEach(member -> outOfSync.merge(MemberIds.nameOf(member), 1, Integer::sum));
    routing
        .replica(partition)
        .map(replica -> replica.leadership().followerLags())
        .orElse(Map.of())
        .forEach((member, lag) -> lags.merge(MemberIds.nameOf(member), lag, Math::max));
  }

  void addTo(Gauges gauges) {
    gauges.add("lockstep_led_partitions", "Partitions that this node leads.", led);
    gauges.add(
        "lockstep_under_replicated_partitions",
        "Partitions led by this node with fewer replicas in sync than they should have.",
        underReplicated);
    gauges.add(
        "lockstep_at_risk_partitions",
        "Partitions led by this node that lack a replica and that one more failure would stop.",
        atRisk);
    gauges.add("lockstep_peer_up", "1 if this node reaches the peer.", "peer", up);
    gauges.add(
        "lockstep_peer_out_of_sync_partitions",
        "Partitions led by this node in which the peer is out of sync.",
        "peer",
        outOfSync);
    gauges.add(
        "lockstep_peer_lag_entries",
        "The most committed Raft entries that the peer lacks of a partition led by this node.",
        "peer",
        lags);
  }
}
