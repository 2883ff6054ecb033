package dev.lockstep.server.membership;

import dev.lockstep.api.v1.Move;
import dev.lockstep.internal.peer.UsageAnswer;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.MoveCauses;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Says how far moves have come, and what holds them up. It works on any node, without a quorum. */
public final class MoveReporter {
  private static final int MAX_LISTED = 1000;

  private final Cluster cluster;
  private final UsageSurvey survey;

  MoveReporter(Cluster cluster, UsageSurvey survey) {
    this.cluster = cluster;
    this.survey = survey;
  }

  /** The moves of the first thousand of these partitions that are moving. */
  public CompletableFuture<List<Move>> describe(
      List<Partition> partitions, ClusterMetadata metadata) {
    List<Partition> moving =
        partitions.stream().filter(Partition::isMoving).limit(MAX_LISTED).toList();
    if (moving.isEmpty()) {
      return CompletableFuture.completedFuture(List.of());
    }
    CompletableFuture<Function<Partition, Move.Builder>> progress =
        survey.isPossible()
            ? survey
                .ask(moving.stream().map(Partition::id).toList())
                .thenApply(answers -> partition -> progressOf(partition, answers))
            : cluster
                .reports()
                .collectAll()
                .thenApply(report -> partition -> report.moveOf(partition).toBuilder());
    return progress.thenApply(
        known ->
            moving.stream()
                .map(partition -> explain(known.apply(partition), partition, metadata))
                .toList());
  }

  private static Move.Builder progressOf(Partition partition, Map<String, UsageAnswer> answers) {
    Move.Builder move =
        Move.newBuilder().setTopic(partition.topic().getName()).setPartition(partition.number());
    long size = 0;
    for (String member : partition.members()) {
      size = Math.max(size, answerOf(member, answers).getSizesOrDefault(partition.id(), 0));
      if (!partition.placement().getTargetList().contains(member)) {
        move.addFrom(MemberIds.nameOf(member));
      }
    }
    for (String member : partition.newcomers()) {
      UsageAnswer answer = answerOf(member, answers);
      UsageAnswer.Copy copy =
          answer.getCopiesOrDefault(partition.id(), UsageAnswer.Copy.getDefaultInstance());
      long copied = copy.getFetchedBytes() + answer.getSizesOrDefault(partition.id(), 0);
      move.addTo(MemberIds.nameOf(member))
          .setTotalBytes(move.getTotalBytes() + size)
          .setCopiedBytes(move.getCopiedBytes() + Math.min(size, copied))
          .setBytesPerSecond(move.getBytesPerSecond() + copy.getBytesPerSecond());
      if (!copy.getBlocked().isEmpty()) {
        move.setBlocked("On node " + MemberIds.nameOf(member) + ": " + copy.getBlocked());
      }
    }
    if (move.getBytesPerSecond() > 0) {
      move.setTimeLeftMs(
          (long) (1e3 * (move.getTotalBytes() - move.getCopiedBytes()) / move.getBytesPerSecond()));
    }
    return move;
  }

  private static UsageAnswer answerOf(String member, Map<String, UsageAnswer> answers) {
    return answers.getOrDefault(member, UsageAnswer.getDefaultInstance());
  }

  private Move explain(Move.Builder move, Partition partition, ClusterMetadata metadata) {
    Routing routing = cluster.routing();
    List<String> down =
        partition.newcomers().stream().filter(member -> !routing.isUp(member)).toList();
    if (routing.leaderOf(partition).isEmpty() && !routing.hasQuorumUp(partition)) {
      move.setBlocked("Too few of the partition's replicas are up to elect a leader.");
    } else if (routing.leaderOf(partition).isEmpty()) {
      move.setBlocked("The partition has no leader.");
    } else if (!down.isEmpty()) {
      move.setBlocked("The copy waits for " + RaftGroup.names(down) + " to be up.");
    }
    return move.setCause(MoveCauses.of(partition, metadata))
        .setStopping(partition.placement().getAbandoned())
        .build();
  }
}
