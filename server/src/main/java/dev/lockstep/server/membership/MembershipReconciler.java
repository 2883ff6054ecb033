package dev.lockstep.server.membership;

import dev.lockstep.internal.state.AlterTopic;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.ReplicationFactor;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The controller's loop. Each pass compares the metadata with who is up, and proposes the next
 * step. It keeps nothing that matters, so the next controller goes on where this one has stopped.
 */
final class MembershipReconciler {
  private static final Logger LOG = LoggerFactory.getLogger(MembershipReconciler.class);

  /** With fewer, leaving out one that is away would gain nothing. */
  private static final int MIN_VOTERS_WITHOUT_ABSENT = 3;

  private final Cluster cluster;
  private final PeerTransport transport;
  private final VoterChanger voterChanger;
  private final MoveScheduler moves;
  private final Duration replaceAfter;

  MembershipReconciler(
      Cluster cluster,
      PeerTransport transport,
      VoterChanger voterChanger,
      MoveScheduler moves,
      Duration replaceAfter) {
    this.moves = moves;
    this.cluster = cluster;
    this.transport = transport;
    this.voterChanger = voterChanger;
    this.replaceAfter = replaceAfter;
  }

  void review() {
    Optional<Replica> leader = cluster.routing().ledReplica(cluster.metadataCache());
    if (leader.isPresent()) {
      cluster.controller().cancelOrphanedKeyChecks();
      recordNodes();
      reviewStandings();
      reviewVoters(leader.get());
      reviewCoordinators();
      moves.review();
    }
  }

  /** Admits new nodes, and keeps the recorded addresses the same as the announced ones. */
  private void recordNodes() {
    ClusterMetadata metadata = cluster.metadata();
    for (Member member : transport.upMembers()) {
      Member recorded = metadata.members().get(MemberIds.of(member));
      if (recorded == null
          && otherIncarnationsOf(MemberIds.of(member)).noneMatch(transport::isUp)) {
        commit(Operation.newBuilder().setPutMember(member));
        LOG.info("Node {} is admitted as {}", member.getName(), MemberIds.of(member));
      } else if (recorded != null && !recorded.toBuilder().clearStanding().build().equals(member)) {
        commit(Operation.newBuilder().setPutMember(member));
      }
    }
  }

  private void reviewStandings() {
    for (Member member : cluster.metadata().members().values()) {
      String id = MemberIds.of(member);
      Standing due = dueStanding(id, member.getStanding());
      if (due != member.getStanding()) {
        commit(NodeRemoval.setStanding(id, member.getStanding(), due));
        LOG.info("Member {} is now {}", id, due.name().toLowerCase(Locale.ROOT));
      }
    }
  }

  private Standing dueStanding(String member, Standing standing) {
    boolean up = transport.isUp(member);
    boolean superseded = otherIncarnationsOf(member).anyMatch(transport::isUp);
    if (up && !superseded && standing != Standing.DRAINING) {
      return Standing.ACTIVE;
    }
    if (standing == Standing.DRAINING || standing == Standing.REPLACED) {
      return isPlaced(member) || cluster.metadataCache().members().contains(member)
          ? standing
          : Standing.GONE;
    }
    if (!up && superseded) {
      return Standing.REPLACED;
    }
    return standing == Standing.ACTIVE && isDownFor(member, replaceAfter)
        ? Standing.ABSENT
        : standing;
  }

  /** Every active member votes in the metadata group, which is how it gets the metadata. */
  private void reviewVoters(Replica leader) {
    long term = leader.leadership().term();
    Optional<List<String>> settled = leader.reconfiguration().settled(term);
    if (settled.isEmpty()) {
      return;
    }
    List<String> voters = settled.get();
    ClusterMetadata metadata = cluster.metadata();
    var target = new ArrayList<>(voters);
    metadata.members().keySet().stream()
        .filter(id -> !voters.contains(id) && transport.isUp(id))
        .filter(id -> metadata.standingOf(id) == Standing.ACTIVE || isPlaced(id))
        .filter(id -> voterChanger.isReady(id, leader.group(), /* epoch= */ 0))
        .findFirst()
        .ifPresent(target::add);
    voters.stream().filter(id -> mayStopVoting(id, target)).findFirst().ifPresent(target::remove);
    if (!target.equals(voters)) {
      voterChanger.step(leader, term, voters, target, /* epoch= */ 0);
    }
  }

  private boolean mayStopVoting(String member, List<String> voters) {
    return switch (cluster.metadata().standingOf(member)) {
      case ACTIVE, UNRECOGNIZED -> false;
      case ABSENT, EVICTED -> voters.size() > MIN_VOTERS_WITHOUT_ABSENT;
      // It needs the metadata for as long as it leads a partition that is moving.
      case DRAINING -> !isPlaced(member);
      case REPLACED ->
          otherIncarnationsOf(member).noneMatch(id -> transport.isUp(id) && !voters.contains(id));
      case GONE -> true;
    };
  }

  /** A controller of an earlier release would not know the command, and would undo its effect. */
  private void reviewCoordinators() {
    ClusterMetadata metadata = cluster.metadata();
    TopicRecord topic = metadata.topics().get(Coordination.TOPIC);
    int due = ReplicationFactor.byDefault(metadata);
    if (topic != null
        && due > 0
        && topic.getReplication() != due
        && transport.allKnow(CommandLevels.V3)) {
      var change = AlterTopic.newBuilder().setName(topic.getName()).setReplication(due);
      commit(Operation.newBuilder().setAlterTopic(change));
      LOG.info("The coordinators get a replication factor of {}", due);
    }
  }

  private boolean isDownFor(String member, Duration time) {
    return transport.peer(member).filter(peer -> peer.downFor().compareTo(time) > 0).isPresent();
  }

  private boolean isPlaced(String member) {
    return Partition.allOf(cluster.metadata()).stream().anyMatch(p -> p.involves(member));
  }

  private Stream<String> otherIncarnationsOf(String member) {
    return cluster.metadata().members().keySet().stream()
        .filter(id -> !id.equals(member) && MemberIds.nameOf(id).equals(MemberIds.nameOf(member)));
  }

  private void commit(Operation.Builder operation) {
    cluster.controller().propose(operation).join();
  }
}
