package dev.lockstep.server.membership;

import dev.lockstep.internal.peer.SoleCopies;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Tells a node with damaged files which partitions would lose records if it gave them up. */
record SoleCopyFinder(Cluster cluster) {
  private static final int MAX_NAMED = 20;

  /** Within the time that the caller waits for a handshake. */
  private static final Duration TIMEOUT = Duration.ofSeconds(2);

  /** Empty unless the metadata here is current: an older copy may lack a topic. Blocks. */
  Optional<SoleCopies> find(String damaged) {
    var found =
        cluster
            .metadataCache()
            .catchUp()
            .thenCompose(current -> cluster.reports().collectAll())
            .thenApply(report -> Optional.of(find(damaged, report)));
    return Scheduler.orTimeout(found, TIMEOUT).exceptionally(unknown -> Optional.empty()).join();
  }

  private SoleCopies find(String damaged, ClusterReport report) {
    List<String> names =
        Partition.allOf(cluster.metadata()).stream()
            .filter(partition -> mayLackRecords(partition, damaged, report))
            .map(Partition::name)
            .toList();
    return SoleCopies.newBuilder()
        .addAllPartitions(names.subList(0, Math.min(names.size(), MAX_NAMED)))
        .setCount(names.size())
        .build();
  }

  /** A record is on a quorum, which may be made of the replicas that cannot be counted on. */
  private static boolean mayLackRecords(Partition partition, String damaged, ClusterReport report) {
    Predicate<String> unreliable =
        member -> member.equals(damaged) || !report.isHealthy(partition, member);
    // A move may have ended in the group, and not yet in the metadata.
    return Stream.of(partition.members(), partition.placement().getTargetList())
        .filter(voters -> voters.contains(damaged))
        .anyMatch(voters -> RaftGroup.hasQuorum(voters, unreliable));
  }
}
