package dev.lockstep.server.membership;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.collect.Table;
import com.google.common.hash.Hashing;
import dev.lockstep.api.v1.RecoverResponse;
import dev.lockstep.internal.peer.ForceCall;
import dev.lockstep.internal.peer.Holdings;
import dev.lockstep.internal.peer.Holdings.Holding;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.statemachine.compaction.CompactionGate;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** Which groups have lost their quorum, and which replica of each has the longest log. */
final class UncleanRecoveryPlan {
  /** Beyond any term that the lost replicas can have reached by themselves. */
  private static final long TERMS_SKIPPED = 1000;

  /** Raft's own order of logs, so the winner has every committed entry that any survivor has. */
  static final Comparator<Holding> LONGEST_LOG =
      Comparator.comparingLong(Holding::getLastTerm).thenComparingLong(Holding::getLastIndex);

  /** The voters that the survivor with the longest log is to write into it. */
  record ForcedConfiguration(String survivor, ForceCall call, long endOffset) {}

  private final ClusterMetadata metadata;
  private final Table<Long, String, Holding> holdings = HashBasedTable.create();
  private final Map<Long, ForcedConfiguration> forcedByGroup = new TreeMap<>();
  private final Set<String> withOldMetadata;
  private final SortedSet<String> lost = new TreeSet<>();

  /** The answers are those of every node that is up, by member id. */
  UncleanRecoveryPlan(ClusterMetadata metadata, Map<String, Holdings> answers) {
    this.metadata = metadata;
    withOldMetadata =
        Set.copyOf(Maps.filterValues(answers, Holdings::getAbstainsInOthers).keySet());
    answers.forEach(
        (member, all) ->
            all.getHoldingsList().forEach(one -> holdings.put(one.getGroup(), member, one)));
    holdings.rowMap().forEach((group, copies) -> consider(group, copies, answers.keySet()));
  }

  private void consider(long group, Map<String, Holding> copies, Set<String> up) {
    Map.Entry<String, Holding> best =
        Collections.max(copies.entrySet(), Map.Entry.comparingByValue(LONGEST_LOG));
    Membership membership = best.getValue().getMembership();
    Set<String> unaware =
        Sets.intersection(
            CompactionGate.members(membership), Sets.difference(withOldMetadata, copies.keySet()));
    // A replica that is closed will open again, unless it waits for a leader that an abstention
    // keeps from being elected.
    Set<String> voting =
        !unaware.isEmpty() || copies.values().stream().anyMatch(Holding::getAbstains)
            ? Maps.filterValues(copies, copy -> !copy.getAbstains()).keySet()
            : up;
    if (hasQuorum(membership.getVotersList(), voting)
        && hasQuorum(
            membership.getOldVotersList(),
            Sets.difference(voting, leaversAhead(membership, copies)))) {
      return;
    }
    SortedSet<String> members = CompactionGate.members(membership);
    lost.addAll(Sets.difference(members, up));
    members.retainAll(Sets.union(copies.keySet(), unaware));
    members.add(best.getKey());
    long term = copies.values().stream().mapToLong(Holding::getTerm).max().orElseThrow();
    var call =
        ForceCall.newBuilder().setGroup(group).setTerm(term + TERMS_SKIPPED).addAllVoters(members);
    long end = copies.values().stream().mapToLong(Holding::getEndOffset).max().orElseThrow();
    forcedByGroup.put(group, new ForcedConfiguration(best.getKey(), call.build(), end));
  }

  /** One that is leaving does not stand, and gives no vote to a shorter log than its own. */
  private static Set<String> leaversAhead(Membership membership, Map<String, Holding> copies) {
    Collection<Holding> staying =
        Maps.filterKeys(copies, membership.getVotersList()::contains).values();
    return Maps.filterValues(
            copies,
            copy -> staying.stream().allMatch(other -> LONGEST_LOG.compare(copy, other) > 0))
        .keySet();
  }

  private static boolean hasQuorum(List<String> voters, Set<String> up) {
    return voters.isEmpty() || RaftGroup.hasQuorum(voters, up::contains);
  }

  Optional<ForcedConfiguration> ofMetadata() {
    return Optional.ofNullable(forcedByGroup.get(GroupIds.METADATA)).map(this::withLost);
  }

  private ForcedConfiguration withLost(ForcedConfiguration forced) {
    ForceCall call = forced.call().toBuilder().addAllLost(lost).build();
    return new ForcedConfiguration(forced.survivor(), call, forced.endOffset());
  }

  List<ForcedConfiguration> ofPartitions() {
    return forcedByGroup.values().stream()
        .filter(forced -> forced.call().getGroup() != GroupIds.METADATA)
        .toList();
  }

  /** Whether a node may yet turn out to be a voter of groups that it has forgotten. */
  boolean mayGrow() {
    return !withOldMetadata.isEmpty();
  }

  boolean hasCopyOf(long group) {
    return holdings.containsRow(group);
  }

  SortedSet<String> lost() {
    return lost;
  }

  /** Its id changes with who is lost and what is recovered, so an operator confirms just that. */
  RecoverResponse describe() {
    RecoverResponse.Builder plan =
        RecoverResponse.newBuilder().setMetadata(ofMetadata().isPresent());
    if (!forcedByGroup.isEmpty()) {
      var hash = Hashing.sha256().hashString(lost + " " + forcedByGroup.keySet(), UTF_8);
      plan.setPlanId(hash.toString().substring(0, 12));
    }
    lost.stream().map(MemberIds::nameOf).distinct().forEach(plan::addLostNodes);
    for (Partition partition : Partition.allOf(metadata)) {
      var entry =
          RecoverResponse.Partition.newBuilder()
              .setTopic(partition.topic().getName())
              .setPartition(partition.number());
      ForcedConfiguration forced = forcedByGroup.get(partition.id());
      if (forced != null) {
        entry.setSurvivor(MemberIds.nameOf(forced.survivor())).setEndOffset(forced.endOffset());
        plan.addPartitions(entry);
      } else if (!holdings.containsRow(partition.id())) {
        plan.addPartitions(entry);
      }
    }
    return plan.build();
  }
}
