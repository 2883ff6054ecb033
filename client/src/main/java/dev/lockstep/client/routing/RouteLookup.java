package dev.lockstep.client.routing;

import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_TOPIC;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.ListenableFuture;
import dev.lockstep.api.v1.GetRoutesRequest;
import dev.lockstep.api.v1.GetRoutesResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.TopicRoute;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.Deadline;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Asks every node for routes at once. Any one node may be frozen or behind, so routes are used as
 * they come, and that a topic is missing is believed only when the lookup has ended.
 */
final class RouteLookup {
  private static final int ANSWER_TIMEOUT_SECONDS = 2;
  private static final Duration WAIT_FOR_STRAGGLERS = Duration.ofMillis(500);

  private final ClusterClient cluster;
  private final List<String> topics;
  private final Consumer<GetRoutesResponse> onAnswer;
  private final Consumer<RouteLookup> onEnd;
  private final Map<NodeConnection, Map<String, TopicRoute>> answers = new ConcurrentHashMap<>();
  private int unanswered;
  private volatile boolean ended;
  private volatile @Nullable LockstepException failure;

  /** Both listeners run on the timer thread. */
  RouteLookup(
      ClusterClient cluster,
      List<String> topics,
      Consumer<GetRoutesResponse> onAnswer,
      Consumer<RouteLookup> onEnd) {
    this.cluster = cluster;
    this.topics = topics;
    this.onAnswer = onAnswer;
    this.onEnd = onEnd;
  }

  void start() {
    cluster.timer().execute(this::askAll);
  }

  boolean hasEnded() {
    return ended;
  }

  /** What each node that can tell has said of the topic: its id, or an empty one if it is gone. */
  Map<NodeConnection, String> idsOf(String topic) {
    var ids = new HashMap<NodeConnection, String>();
    answers.forEach(
        (node, routes) -> {
          TopicRoute route = routes.get(topic);
          if (route != null && !cannotTell(route)) {
            ids.put(node, route.getTopicId());
          }
        });
    return ids;
  }

  private static boolean cannotTell(TopicRoute route) {
    return route.hasError() && route.getError().getReason() != REASON_UNKNOWN_TOPIC;
  }

  /** Why one of the nodes gave no answer, or could not tell. */
  @Nullable LockstepException failure() {
    return failure;
  }

  private void askAll() {
    var request = GetRoutesRequest.newBuilder().addAllTopics(topics).build();
    for (NodeConnection node : cluster.nodes().candidates()) {
      unanswered++;
      ListenableFuture<GetRoutesResponse> call =
          node.ask(
              LogGrpc.getGetRoutesMethod(),
              request,
              Deadline.after(ANSWER_TIMEOUT_SECONDS, SECONDS));
      call.addListener(() -> onResponse(node, call), cluster.timer());
    }
  }

  private void onResponse(NodeConnection node, Future<GetRoutesResponse> call) {
    try {
      GetRoutesResponse answer = Objects.requireNonNull(Futures.getDone(call));
      node.setUnreachable(false);
      node.noteRoutesGiven();
      var routes = new HashMap<String, TopicRoute>();
      for (TopicRoute route : answer.getTopicsList()) {
        routes.put(route.getTopic(), route);
        if (cannotTell(route)) {
          failure = ErrorTranslator.of(route.getError());
        }
      }
      answers.put(node, routes);
      onAnswer.accept(answer);
      if (answers.size() == 1) {
        var unused = cluster.schedule(WAIT_FOR_STRAGGLERS, this::end);
      }
    } catch (ExecutionException e) {
      boolean refused = GrpcErrors.detailOf(e).isPresent();
      node.setUnreachable(!refused);
      if (refused || failure == null) {
        failure = ErrorTranslator.of(node, e);
      }
    }
    if (--unanswered == 0) {
      end();
    }
  }

  private void end() {
    if (!ended) {
      ended = true;
      onEnd.accept(this);
    }
  }
}
