package dev.lockstep.server.node.metrics;

import static io.prometheus.metrics.model.snapshots.Unit.millisToSeconds;
import static io.prometheus.metrics.model.snapshots.Unit.nanosToSeconds;

import com.google.common.collect.Maps;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.coordinator.TransactionReports;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.Coordination;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;

/**
 * The cluster as this node has it in memory. Until the node has a cluster these are absent, since a
 * zero would say that all is well.
 */
record ClusterGauges(
    Cluster cluster,
    Replicas replicas,
    Journal journal,
    TransactionReports transactions,
    InstantSource clock)
    implements MultiCollector {

  @Override
  public MetricSnapshots collect() {
    var gauges = new Gauges();
    addPartitions(gauges);
    addDamage(gauges);
    addTransactions(gauges);
    gauges.add(
        "lockstep_controller_known",
        "1 if this node knows a leader of the cluster's metadata.",
        cluster.routing().leaderOf(cluster.metadataCache()).isPresent() ? 1 : 0);
    gauges.add(
        "lockstep_journal_backlog_bytes", "Bytes waiting for the journal.", journal.backlogBytes());
    gauges.add(
        "lockstep_journal_stall_seconds",
        "How long the journal's present write and fsync have taken so far.",
        nanosToSeconds(journal.stalledFor().toNanos()));
    return gauges.snapshots();
  }

  private void addPartitions(Gauges gauges) {
    Routing routing = cluster.routing();
    ClusterMetadata metadata = cluster.metadataCache().current();
    Map<Long, ReplicaReport> reports =
        Maps.uniqueIndex(cluster.reports().own().getReplicasList(), ReplicaReport::getGroup);
    var followers = new FollowerGauges(routing, metadata.members().keySet());
    var holds = new CompactionGauges(clock.millis());
    var storedBytes = new HashMap<String, Long>();
    int partitions = 0;
    int leaderless = 0;
    long unstable = 0;
    for (TopicRecord topic : metadata.topics().values()) {
      for (int number = 0; number < topic.getPartitionsCount(); number++) {
        var partition = new Partition(topic, number);
        partitions += partition.isCoordinator() ? 0 : 1;
        leaderless += routing.leaderOf(partition).isEmpty() ? 1 : 0;
        ReplicaReport report = reports.get(partition.id());
        if (report != null) {
          storedBytes.merge(topic.getName(), report.getBytes(), Long::sum);
          if (report.getLeader()) {
            followers.countLed(partition, report);
            holds.countLed(report);
            unstable += report.getEndOffset() - report.getStableOffset();
          }
        }
      }
    }
    gauges.add("lockstep_partitions", "Partitions of the users' topics.", partitions);
    gauges.add(
        "lockstep_topics",
        "The users' topics.",
        metadata.topics().size() - (metadata.topics().containsKey(Coordination.TOPIC) ? 1 : 0));
    gauges.add(
        "lockstep_leaderless_partitions",
        "Partitions in the cluster of which this node knows no leader.",
        leaderless);
    gauges.add("lockstep_replicas", "Partition replicas on this node.", reports.size());
    gauges.add("lockstep_stored_bytes", "Batches in this node's replicas.", "topic", storedBytes);
    gauges.add(
        "lockstep_unstable_records",
        "Records that open transactions keep from committed readers, in partitions led by this node.",
        unstable);
    followers.addTo(gauges);
    holds.addTo(gauges);
  }

  private void addTransactions(Gauges gauges) {
    LongSummaryStatistics agesMs = transactions.agesHere();
    gauges.add(
        "lockstep_open_transactions",
        "Transactions that this node coordinates and that are open or ending.",
        agesMs.getCount());
    gauges.add(
        "lockstep_oldest_transaction_seconds",
        "The longest that one of them has been open, or has been ending.",
        millisToSeconds(Math.max(0, agesMs.getMax())));
  }

  private void addDamage(Gauges gauges) {
    ReplicaHealth health = replicas.health();
    List<ReplicaHealth.Trouble> troubles =
        health.troubledGroups().stream().flatMap(group -> health.of(group).stream()).toList();
    gauges.add(
        "lockstep_damaged_replicas",
        "Replicas of this node that are damaged, outvoted or disputed.",
        troubles.size());
    gauges.add(
        "lockstep_blocked_repairs",
        "Damaged replicas of this node that the last attempt could not repair.",
        troubles.stream().filter(trouble -> !trouble.repairBlocked().isEmpty()).count());
  }
}
