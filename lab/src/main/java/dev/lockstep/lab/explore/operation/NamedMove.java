package dev.lockstep.lab.explore.operation;

import com.google.common.base.CharMatcher;
import dev.lockstep.api.v1.CancelMoveRequest;
import dev.lockstep.api.v1.CancelMoveResponse.Result;
import dev.lockstep.api.v1.Move;
import dev.lockstep.api.v1.MovePartitionRequest;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.explore.workload.TopicLayout;
import dev.lockstep.lab.support.Background;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/**
 * A move ends in one of two ways: at its target and pinned, or just as it began. The answer to a
 * cancellation must say which.
 */
final class NamedMove implements Procedure {
  private final List<String> target;
  private List<String> before = List.of();
  private volatile boolean started;
  private volatile Optional<CompletableFuture<?>> cancellation = Optional.empty();

  /** Without a cancellation, the move completes just as after one that comes too late. */
  private volatile Result result = Result.RESULT_TOO_LATE;

  NamedMove(List<String> target) {
    this.target = target;
  }

  @Override
  public TopicLayout layout() {
    return TopicLayout.USUAL.withReplicas(target.size());
  }

  @Override
  public void prepare(RunContext context) {
    context.addSpare();
    before = nodesOf(context.call("the placement", NamedMove::describe));
  }

  @Override
  public void perform(RunContext context) {
    var request =
        MovePartitionRequest.newBuilder()
            .setTopic(RunContext.FIRST.topic())
            .addAllNodes(target)
            .build();
    context.call("the move to be taken", node -> node.admin().movePartition(request));
    started = true;
    awaitRest(
        context,
        "the move to end",
        status -> hasArrived(status) || (cancellation.isPresent() && hasStayed(status)));
  }

  @Override
  public void cancel(RunContext context) {
    cancellation = Optional.of(Background.run("explore-cancel", () -> cancelOnceStarted(context)));
  }

  /** A repeat of the call that starts it would otherwise undo the cancellation. */
  private void cancelOnceStarted(RunContext context) {
    context.await("the move to be taken", () -> started);
    var request = CancelMoveRequest.newBuilder().setTopic(RunContext.FIRST.topic()).build();
    result =
        context
            .call("an answer to the cancellation", node -> node.admin().cancelMove(request))
            .getResult();
  }

  @Override
  public void audit(RunContext context) {
    cancellation.ifPresent(CompletableFuture::join);
    awaitRest(
        context,
        "the placement to agree with " + result,
        status ->
            (result != Result.RESULT_CANCELLED && hasArrived(status))
                || (result != Result.RESULT_TOO_LATE && hasStayed(status)));
  }

  private boolean hasArrived(PartitionStatus status) {
    return nodesOf(status).equals(target) && status.getPinned();
  }

  private boolean hasStayed(PartitionStatus status) {
    return nodesOf(status).equals(before) && !status.getPinned();
  }

  /** Fails with what it saw last. */
  private static void awaitRest(RunContext context, String what, Predicate<PartitionStatus> test) {
    context.until(
        what,
        node -> {
          List<Move> moves = node.describeCluster().getMovesList();
          PartitionStatus status = describe(node);
          if (!moves.isEmpty() || !test.test(status)) {
            String seen = CharMatcher.whitespace().collapseFrom(moves + " " + status, ' ');
            throw Endpoint.unavailable(node.node() + " reports " + seen);
          }
          return true;
        });
  }

  private static PartitionStatus describe(Endpoint node) {
    return node.describe(RunContext.FIRST.topic()).get(RunContext.FIRST.partition());
  }

  private static List<String> nodesOf(PartitionStatus status) {
    return status.getReplicasList().stream().map(ReplicaStatus::getNode).toList();
  }
}
