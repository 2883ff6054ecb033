package dev.lockstep.server.membership;

import com.google.common.collect.Sets;
import dev.lockstep.internal.state.AbandonMove;
import dev.lockstep.internal.state.AlterTopic;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.StartMove;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.ReplicationFactor;
import dev.lockstep.server.peer.Peer;
import dev.lockstep.server.peer.PeerLink;
import dev.lockstep.server.raft.Replica;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.Levels;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The controller's loop. Each pass compares the metadata with who is up, and proposes the next
 * step. It keeps nothing that matters, so the next controller goes on where this one has stopped.
 */
final class Supervisor {
  private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);

  /** Time for a node to restart, and resume what it was fetching. */
  private static final Duration MOVE_PATIENCE = Duration.ofSeconds(30);

  /** With fewer, leaving out one that is away would gain nothing. */
  private static final int LEAST_VOTERS_WITHOUT_ABSENT = 3;

  /** All that a plan depends on, while every partition has a leader. */
  private record Situation(ClusterMetadata metadata, Set<String> up, Set<String> withRoom) {}

  private final Cluster cluster;
  private final PeerLink link;
  private final VoterChanges changes;
  private final Duration replaceAfter;

  /** The last that called for no move. Planning is too dear to repeat on an idle cluster. */
  private Optional<Situation> atRest = Optional.empty();

  Supervisor(Cluster cluster, PeerLink link, VoterChanges changes, Duration replaceAfter) {
    this.cluster = cluster;
    this.link = link;
    this.changes = changes;
    this.replaceAfter = replaceAfter;
  }

  void review() {
    Optional<Replica> leader =
        cluster.routing().replica(cluster.catalog()).filter(own -> own.leadership().isReady());
    if (leader.isPresent()) {
      cluster.controller().cancelOrphanedKeyChecks();
      recordNodes();
      reviewStandings();
      reviewVoters(leader.get());
      reviewCoordinators();
      reviewMoves();
    }
  }

  /** Admits new nodes, and keeps the recorded addresses the same as the announced ones. */
  private void recordNodes() {
    ClusterMetadata metadata = cluster.catalog().current();
    var announced = new ArrayList<>(List.of(link.self()));
    link.peers().stream().filter(Peer::isUp).map(Peer::member).forEach(announced::add);
    for (Member member : announced) {
      Member recorded = metadata.members().get(MemberIds.of(member));
      if (recorded == null && namesakesOf(MemberIds.of(member)).noneMatch(link::isUp)) {
        commit(Operation.newBuilder().setPutMember(member));
        LOG.info("Node {} is admitted as {}", member.getName(), MemberIds.of(member));
      } else if (recorded != null && !recorded.toBuilder().clearStanding().build().equals(member)) {
        commit(Operation.newBuilder().setPutMember(member));
      }
    }
  }

  private void reviewStandings() {
    for (Member member : cluster.catalog().current().members().values()) {
      String id = MemberIds.of(member);
      Standing due = dueStanding(id, member.getStanding());
      if (due != member.getStanding()) {
        commit(Removals.setStanding(id, member.getStanding(), due));
        LOG.info("Member {} is now {}", id, due.name().toLowerCase(Locale.ROOT));
      }
    }
  }

  private Standing dueStanding(String member, Standing standing) {
    boolean up = link.isUp(member);
    boolean superseded = namesakesOf(member).anyMatch(link::isUp);
    if (up && !superseded && standing != Standing.DRAINING) {
      return Standing.ACTIVE;
    }
    if (standing == Standing.DRAINING || standing == Standing.REPLACED) {
      return isPlaced(member) || cluster.catalog().members().contains(member)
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
    Optional<List<String>> settled = leader.electorate().settled(term);
    if (settled.isEmpty()) {
      return;
    }
    List<String> voters = settled.get();
    ClusterMetadata metadata = cluster.catalog().current();
    var target = new ArrayList<>(voters);
    metadata.members().keySet().stream()
        .filter(id -> !voters.contains(id) && link.isUp(id))
        .filter(id -> metadata.standingOf(id) == Standing.ACTIVE || isPlaced(id))
        .filter(id -> changes.errands().isReady(id, leader.group(), /* epoch= */ 0))
        .findFirst()
        .ifPresent(target::add);
    voters.stream().filter(id -> mayStopVoting(id, target)).findFirst().ifPresent(target::remove);
    if (!target.equals(voters)) {
      changes.step(leader, term, voters, target, /* epoch= */ 0);
    }
  }

  private boolean mayStopVoting(String member, List<String> voters) {
    return switch (cluster.catalog().current().standingOf(member)) {
      case ACTIVE, UNRECOGNIZED -> false;
      case ABSENT, EVICTED -> voters.size() > LEAST_VOTERS_WITHOUT_ABSENT;
      // It needs the metadata for as long as it leads a partition that is moving.
      case DRAINING -> !isPlaced(member);
      case REPLACED -> namesakesOf(member).noneMatch(id -> link.isUp(id) && !voters.contains(id));
      case GONE -> true;
    };
  }

  /** A controller of an earlier release would not know the command, and would undo its effect. */
  private void reviewCoordinators() {
    ClusterMetadata metadata = cluster.catalog().current();
    TopicRecord topic = metadata.topics().get(Coordination.TOPIC);
    int due = ReplicationFactor.byDefault(metadata);
    if (topic != null && due > 0 && topic.getReplication() != due && link.allKnow(Levels.V3)) {
      var change = AlterTopic.newBuilder().setName(topic.getName()).setReplication(due);
      commit(Operation.newBuilder().setAlterTopic(change));
      LOG.info("The coordinators are to have {} replicas", due);
    }
  }

  private void reviewMoves() {
    ClusterMetadata metadata = cluster.catalog().current();
    var situation =
        new Situation(
            metadata,
            Set.copyOf(Sets.filter(metadata.members().keySet(), link::isUp)),
            cluster.catalog().members().stream()
                .filter(member -> !link.conditionOf(member).getDiskFull())
                .collect(Collectors.toSet()));
    if (atRest.equals(Optional.of(situation))) {
      return;
    }
    List<Partition> partitions = Partition.allOf(metadata);
    Set<Long> led =
        partitions.stream()
            .filter(partition -> cluster.routing().leaderOf(partition).isPresent())
            .map(Partition::id)
            .collect(Collectors.toSet());
    var planner =
        new MovePlanner(
            metadata,
            situation.up()::contains,
            situation.withRoom()::contains,
            p -> led.contains(p.id()));
    for (Partition partition : partitions) {
      if (!partition.placement().getAbandoned()
          && (partition.newcomers().stream().anyMatch(this::isUnfit)
              || planner.isOutdated(partition))) {
        commit(
            Operation.newBuilder()
                .setAbandonMove(AbandonMove.newBuilder().setPlacement(partition.reference())));
      }
    }
    List<StartMove> moves = planner.plan();
    moves.forEach(move -> commit(Operation.newBuilder().setStartMove(move)));
    if (moves.isEmpty()
        && partitions.stream().allMatch(p -> !p.isMoving() && led.contains(p.id()))) {
      atRest = Optional.of(situation);
    }
  }

  private boolean isUnfit(String newcomer) {
    return cluster.catalog().current().standingOf(newcomer) != Standing.ACTIVE
        || link.conditionOf(newcomer).getDiskFull()
        || isDownFor(newcomer, MOVE_PATIENCE);
  }

  private boolean isDownFor(String member, Duration time) {
    return link.peer(member).filter(peer -> peer.downFor().compareTo(time) > 0).isPresent();
  }

  private boolean isPlaced(String member) {
    return Partition.allOf(cluster.catalog().current()).stream().anyMatch(p -> p.involves(member));
  }

  private Stream<String> namesakesOf(String member) {
    return cluster.catalog().current().members().keySet().stream()
        .filter(id -> !id.equals(member) && MemberIds.nameOf(id).equals(MemberIds.nameOf(member)));
  }

  private void commit(Operation.Builder operation) {
    cluster.controller().propose(operation).join();
  }
}
