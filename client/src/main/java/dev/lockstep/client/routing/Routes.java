package dev.lockstep.client.routing;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.collect.Lists;
import dev.lockstep.api.v1.GetRoutesResponse;
import dev.lockstep.api.v1.TopicRoute;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import io.grpc.Deadline;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The routes of the topics in use: looked up once, polled while in doubt, and refreshed slowly. */
public final class Routes {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

  /** How soon added partitions and changed limits are noticed. */
  private static final Duration REFRESH_INTERVAL = Duration.ofSeconds(5);

  /** The first survey may reach only the seeds, which may be behind the other members. */
  private static final int SURVEYS_BEFORE_GIVING_UP = 2;

  private final ClusterClient cluster;
  private final Map<String, TopicRoutes> topics = new ConcurrentHashMap<>();
  private final Set<String> doubted = new HashSet<>();
  private boolean polling;

  Routes(ClusterClient cluster) {
    this.cluster = cluster;
  }

  /** Blocks until the topic is known. */
  public TopicRoutes lookUp(String topic, Duration timeout) {
    return lookUp(topic, routes -> true, timeout);
  }

  /** Blocks until the partition is known. */
  public TopicRoutes lookUp(TopicPartition wanted, Duration timeout) {
    TopicRoutes routes =
        lookUp(wanted.topic(), known -> wanted.partition() < known.partitionCount(), timeout);
    if (wanted.partition() >= routes.partitionCount()) {
      throw new LockstepException(
          Reason.UNKNOWN_PARTITION,
          "There is no %s: its partitions are 0 to %s."
              .formatted(wanted, routes.partitionCount() - 1));
    }
    return routes;
  }

  /**
   * Blocks until the topic's routes are as hoped, or the nodes have all said otherwise.
   *
   * @throws LockstepException if the topic is unknown or no node can tell
   */
  public TopicRoutes lookUp(String topic, Predicate<TopicRoutes> hope, Duration timeout) {
    Deadline deadline = Deadline.after(NANOSECONDS.convert(timeout), NANOSECONDS);
    LockstepException last = ErrorTranslator.silence(cluster.nodes().candidates());
    int answeredSurveys = 0;
    while (true) {
      TopicRoutes known = topics.get(topic);
      boolean settled = answeredSurveys == SURVEYS_BEFORE_GIVING_UP;
      if (known != null && (settled || hope.test(known))) {
        return known;
      } else if (settled) {
        throw new LockstepException(
            Reason.UNKNOWN_TOPIC,
            "There is no topic %s. Check the name, or create it.".formatted(UserText.quote(topic)));
      } else if (deadline.isExpired()) {
        throw ErrorTranslator.gaveUp(timeout, cluster.nodes().explain(last));
      }
      RouteLookup survey = survey(List.of(topic));
      await(() -> survey.hasEnded() || isAsHoped(topics.get(topic), hope), deadline);
      if (survey.idsOf(topic).isEmpty()) {
        last = Objects.requireNonNullElse(survey.failure(), last);
        if (!last.isRetriable()) {
          throw last;
        }
        await(
            () -> isAsHoped(topics.get(topic), hope),
            deadline.minimum(Deadline.after(POLL_INTERVAL.toMillis(), MILLISECONDS)));
      } else if (survey.hasEnded()) {
        answeredSurveys++;
      }
    }
  }

  /** As {@link #lookUp(String, Duration)}, but from answers given after this call began. */
  public TopicRoutes lookUpAfresh(String topic, Duration timeout) {
    boolean cached = topics.containsKey(topic);
    return lookUp(topic, routes -> !cached, timeout);
  }

  private static boolean isAsHoped(@Nullable TopicRoutes routes, Predicate<TopicRoutes> hope) {
    return routes != null && hope.test(routes);
  }

  private synchronized void await(BooleanSupplier condition, Deadline deadline) {
    try {
      while (!condition.getAsBoolean() && !deadline.isExpired()) {
        cluster.checkOpen();
        NANOSECONDS.timedWait(this, deadline.timeRemaining(NANOSECONDS));
      }
    } catch (InterruptedException e) {
      throw ErrorTranslator.interrupted();
    }
  }

  /** Asks for the topic's routes again soon. Cheap enough to call for as long as trouble lasts. */
  public synchronized void doubt(String topic) {
    doubted.add(topic);
    if (!polling) {
      polling = true;
      cluster.timer().execute(this::poll);
    }
  }

  private synchronized void poll() {
    polling = !doubted.isEmpty();
    if (polling) {
      surveyAll(doubted);
      doubted.clear();
      var unused = cluster.schedule(POLL_INTERVAL, this::poll);
    }
  }

  void keepFresh() {
    surveyAll(topics.keySet());
    var unused = cluster.schedule(REFRESH_INTERVAL, this::keepFresh);
  }

  /** Takes note that the topic with this id is gone. */
  public void forget(String topic, String id) {
    TopicRoutes known = topics.get(topic);
    if (known != null && known.id().equals(id) && topics.remove(topic, known)) {
      known.markDeleted();
    }
  }

  private void surveyAll(Collection<String> names) {
    Lists.partition(List.copyOf(names), Limits.MAX_TOPICS_PER_ROUTE_REQUEST).forEach(this::survey);
  }

  private RouteLookup survey(List<String> names) {
    // Answers can only speak against what was known before the question was put.
    List<TopicRoutes> before = names.stream().map(topics::get).filter(Objects::nonNull).toList();
    var survey = new RouteLookup(cluster, names, this::learn, ended -> conclude(ended, before));
    survey.start();
    return survey;
  }

  void learn(GetRoutesResponse answer) {
    answer.getNodesList().forEach(cluster.nodes()::learn);
    for (TopicRoute route : answer.getTopicsList()) {
      if (!route.hasError()) {
        TopicRoutes known =
            topics.computeIfAbsent(route.getTopic(), n -> new TopicRoutes(cluster.nodes(), route));
        if (known.id().equals(route.getTopicId())) {
          known.merge(route);
        }
      }
    }
    wakeLookUps();
  }

  /** A topic is gone when most nodes can tell and none of them has it. */
  private void conclude(RouteLookup survey, List<TopicRoutes> before) {
    for (TopicRoutes known : before) {
      Map<NodeConnection, String> ids = survey.idsOf(known.name());
      if (cluster.nodes().isMajority(ids.keySet()) && !ids.containsValue(known.id())) {
        forget(known.name(), known.id());
      }
    }
    wakeLookUps();
  }

  synchronized void wakeLookUps() {
    notifyAll();
  }
}
