package dev.lockstep.server.membership;

import com.google.common.collect.Sets;
import dev.lockstep.internal.state.AbandonMove;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.StartMove;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * At the controller, starts the moves that are planned, and abandons those that should not go on.
 */
final class MoveScheduler {
  private static final Logger LOG = LoggerFactory.getLogger(MoveScheduler.class);

  /** Time for a node to restart, and resume what it was fetching. */
  private static final Duration ABANDON_MOVE_AFTER = Duration.ofSeconds(30);

  /** How old the sizes may be on which a plan rests. */
  private static final Duration MAX_USAGE_AGE = Duration.ofSeconds(2);

  /** How soon the nodes are asked again while one has not answered. */
  private static final Duration RETRY_INTERVAL = Duration.ofMillis(500);

  /** How often a cluster in which nothing else changes is looked at for its sizes. */
  private static final Duration IDLE_INTERVAL = Duration.ofSeconds(30);

  /** All that a plan depends on, but for sizes and for which partitions have a leader. */
  private record PlanInputs(
      ClusterMetadata metadata, Set<String> up, Set<String> withRoom, boolean paused) {}

  private final Cluster cluster;
  private final PeerTransport transport;
  private final UsageSurvey survey;
  private final MoveControls controls;

  /** The last that called for no move. Planning is too costly to repeat on an idle cluster. */
  private Optional<PlanInputs> settledInputs = Optional.empty();

  private Usage usage = Usage.UNKNOWN;
  private Set<String> surveyed = Set.of();
  private long surveyedAtNanos = System.nanoTime();

  MoveScheduler(
      Cluster cluster, PeerTransport transport, UsageSurvey survey, MoveControls controls) {
    this.cluster = cluster;
    this.transport = transport;
    this.survey = survey;
    this.controls = controls;
  }

  void review() {
    PlanInputs inputs = currentInputs();
    Duration usageAge = Duration.ofNanos(System.nanoTime() - surveyedAtNanos);
    if (settledInputs.equals(Optional.of(inputs)) && usageAge.compareTo(IDLE_INTERVAL) < 0) {
      return;
    }
    if (usageAge.compareTo(isInformed(inputs) ? MAX_USAGE_AGE : RETRY_INTERVAL) > 0
        || !surveyed.equals(inputs.up)) {
      usage = survey.ofAll().join();
      surveyed = inputs.up;
      surveyedAtNanos = System.nanoTime();
      // That may have taken seconds.
      inputs = currentInputs();
    }
    settledInputs = Optional.empty();
    if (advance(inputs)) {
      settledInputs = Optional.of(inputs);
    }
  }

  private PlanInputs currentInputs() {
    ClusterMetadata metadata = cluster.metadata();
    return new PlanInputs(
        metadata,
        Set.copyOf(Sets.filter(metadata.members().keySet(), transport::isUp)),
        cluster.metadataCache().members().stream()
            .filter(cluster.routing()::hasRoom)
            .collect(Collectors.toSet()),
        controls.balancingPausedUntilMs().isPresent());
  }

  /** Returns whether there is nothing to do until the inputs or the sizes change. */
  private boolean advance(PlanInputs inputs) {
    List<Partition> partitions = Partition.allOf(inputs.metadata);
    Set<Long> led =
        partitions.stream()
            .filter(partition -> cluster.routing().leaderOf(partition).isPresent())
            .map(Partition::id)
            .collect(Collectors.toSet());
    MovePlanner planner = planner(inputs, partition -> led.contains(partition.id()));
    for (Partition partition : partitions) {
      boolean blocksRepair = planner.blocksRepair(partition);
      if (!partition.placement().getAbandoned()
          && (partition.newcomers().stream().anyMatch(this::cannotReceive)
              || planner.isOutdated(partition)
              || blocksRepair)) {
        var abandon = AbandonMove.newBuilder().setPlacement(partition.reference());
        commit(Operation.newBuilder().setAbandonMove(abandon));
        if (blocksRepair) {
          LOG.info("The move of {} is abandoned, so that it can be repaired", partition.name());
        }
      }
    }
    boolean informed = isInformed(inputs);
    Function<MovePlanner, List<StartMove>> plan =
        informed && !inputs.paused ? MovePlanner::plan : MovePlanner::planRepairs;
    List<StartMove> moves = plan.apply(planner);
    moves.forEach(move -> commit(Operation.newBuilder().setStartMove(move)));
    // If no partition would move once it has a leader, elections are no reason to plan again.
    return informed
        && moves.isEmpty()
        && partitions.stream().noneMatch(Partition::isMoving)
        && (led.size() == partitions.size() || plan.apply(planner(inputs, any -> true)).isEmpty());
  }

  /** The partitions of a node that has not answered would look empty, and its disk unlimited. */
  private boolean isInformed(PlanInputs inputs) {
    return !survey.isPossible() || usage.disks().keySet().containsAll(activeOf(inputs));
  }

  private static Set<String> activeOf(PlanInputs inputs) {
    return Sets.filter(inputs.up, member -> inputs.metadata.standingOf(member) == Standing.ACTIVE);
  }

  private MovePlanner planner(PlanInputs inputs, Predicate<Partition> hasLeader) {
    return new MovePlanner(
        inputs.metadata, usage, inputs.up::contains, inputs.withRoom::contains, hasLeader);
  }

  private boolean cannotReceive(String newcomer) {
    return cluster.metadata().standingOf(newcomer) != Standing.ACTIVE
        || !cluster.routing().hasRoom(newcomer)
        || transport
            .peer(newcomer)
            .filter(peer -> peer.downFor().compareTo(ABANDON_MOVE_AFTER) > 0)
            .isPresent();
  }

  private void commit(Operation.Builder operation) {
    cluster.controller().propose(operation).join();
  }
}
