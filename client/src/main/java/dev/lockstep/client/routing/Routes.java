package dev.lockstep.client.routing;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.collect.Comparators;
import dev.lockstep.api.v1.GetRoutesResponse;
import dev.lockstep.api.v1.TopicRoute;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import io.grpc.Deadline;
import java.time.Duration;
import java.util.ArrayList;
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

/**
 * The routes of the topics in use: looked up once, polled while calls fail, and refreshed slowly.
 */
public final class Routes {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

  /** Every node lists every partition of a topic, so thousands are asked for less often. */
  private static final Duration POLL_INTERVAL_PER_PARTITION = Duration.ofNanos(100_000);

  /** How soon added partitions and changed limits are noticed. */
  private static final Duration REFRESH_INTERVAL = Duration.ofSeconds(5);

  /** The first lookup may reach only the seeds, which may be behind the other members. */
  private static final int LOOKUPS_BEFORE_GIVING_UP = 2;

  private final ClusterClient cluster;
  private final Map<String, TopicRoutes> topics = new ConcurrentHashMap<>();
  private final Set<String> stale = new HashSet<>();
  private boolean polling;

  Routes(ClusterClient cluster) {
    this.cluster = cluster;
  }

  /** Blocks until the topic is known. */
  public TopicRoutes lookUp(String topic) {
    return lookUp(topic, routes -> true);
  }

  /** Blocks until the partition is known. */
  public TopicRoutes lookUp(TopicPartition wanted) {
    TopicRoutes routes =
        lookUp(wanted.topic(), known -> wanted.partition() < known.partitionCount());
    if (wanted.partition() >= routes.partitionCount()) {
      throw new LockstepException(
          Reason.UNKNOWN_PARTITION,
          "There is no %s: its partitions are 0 to %s."
              .formatted(wanted, routes.partitionCount() - 1));
    }
    return routes;
  }

  /** Blocks until the node is known to hold a replica, which it may have got a moment ago. */
  public TopicRoutes lookUpReplica(TopicPartition wanted, String node) {
    long began = System.nanoTime();
    Predicate<TopicRoutes> listed = known -> known.hasListed(wanted.partition(), node, began);
    TopicRoutes routes = lookUp(wanted);
    if (!listed.test(routes)) {
      routes = lookUp(wanted.topic(), listed);
    }
    if (!listed.test(routes)) {
      throw new LockstepException(
          Reason.UNKNOWN_REPLICA,
          "No node %s holds a replica of %s. Describe the topic to see which nodes do."
              .formatted(UserText.quote(node), wanted));
    }
    return routes;
  }

  /**
   * Blocks until the topic's routes are as expected, or the nodes have all said otherwise.
   *
   * @throws LockstepException if the topic is unknown or no node can tell
   */
  public TopicRoutes lookUp(String topic, Predicate<TopicRoutes> expected) {
    Duration timeout = cluster.timeout();
    Deadline deadline = Deadline.after(NANOSECONDS.convert(timeout), NANOSECONDS);
    LockstepException last = ErrorTranslator.noResponse(cluster.nodes().candidates());
    int answeredLookups = 0;
    while (true) {
      TopicRoutes known = topics.get(topic);
      boolean settled = answeredLookups == LOOKUPS_BEFORE_GIVING_UP;
      if (known != null && (settled || expected.test(known))) {
        return known;
      } else if (settled) {
        throw new LockstepException(
            Reason.UNKNOWN_TOPIC,
            "There is no topic %s. Check the name, or create it.".formatted(UserText.quote(topic)));
      } else if (deadline.isExpired()) {
        throw ErrorTranslator.timedOut(timeout, cluster.nodes().explain(last));
      }
      RouteLookup lookup = startLookup(List.of(topic));
      await(() -> lookup.hasEnded() || satisfies(topics.get(topic), expected), deadline);
      if (lookup.idsOf(topic).isEmpty()) {
        last = Objects.requireNonNullElse(lookup.failure(), last);
        if (!last.isRetriable()) {
          throw last;
        }
        await(
            () -> satisfies(topics.get(topic), expected),
            deadline.minimum(Deadline.after(POLL_INTERVAL.toMillis(), MILLISECONDS)));
      } else if (lookup.hasEnded()) {
        answeredLookups++;
      }
    }
  }

  /** As {@link #lookUp(String)}, but from answers given after this call began. */
  public TopicRoutes lookUpFresh(String topic) {
    boolean cached = topics.containsKey(topic);
    return lookUp(topic, routes -> !cached);
  }

  private static boolean satisfies(@Nullable TopicRoutes routes, Predicate<TopicRoutes> expected) {
    return routes != null && expected.test(routes);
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

  /** Asks for the topic's routes again soon. Cheap enough to call for as long as calls fail. */
  public synchronized void requestRefresh(String topic) {
    stale.add(topic);
    if (!polling) {
      polling = true;
      cluster.timer().execute(this::poll);
    }
  }

  private synchronized void poll() {
    polling = !stale.isEmpty();
    if (polling) {
      int partitions = stale.stream().mapToInt(this::partitionCount).sum();
      refresh(stale);
      stale.clear();
      var unused =
          cluster.schedule(
              Comparators.max(POLL_INTERVAL, POLL_INTERVAL_PER_PARTITION.multipliedBy(partitions)),
              this::poll);
    }
  }

  void refreshPeriodically() {
    refresh(topics.keySet());
    var unused = cluster.schedule(REFRESH_INTERVAL, this::refreshPeriodically);
  }

  /** Takes note that the topic with this id is gone. */
  public void forget(String topic, String id) {
    TopicRoutes known = topics.get(topic);
    if (known != null && known.id().equals(id) && topics.remove(topic, known)) {
      known.markDeleted();
    }
  }

  /** No request is for more partitions than one topic may have, so its answer fits a message. */
  private void refresh(Collection<String> names) {
    var request = new ArrayList<String>();
    int partitions = 0;
    for (String name : names) {
      int count = partitionCount(name);
      if (request.size() == Limits.MAX_TOPICS_PER_ROUTE_REQUEST
          || partitions + count > Limits.MAX_PARTITIONS_PER_TOPIC) {
        startLookup(List.copyOf(request));
        request.clear();
        partitions = 0;
      }
      request.add(name);
      partitions += count;
    }
    if (!request.isEmpty()) {
      startLookup(request);
    }
  }

  private int partitionCount(String topic) {
    TopicRoutes known = topics.get(topic);
    return known == null ? 0 : known.partitionCount();
  }

  private RouteLookup startLookup(List<String> names) {
    // Answers can only speak against what was known before the request was sent.
    List<TopicRoutes> before = names.stream().map(topics::get).filter(Objects::nonNull).toList();
    var lookup = new RouteLookup(cluster, names, this::learn, ended -> conclude(ended, before));
    lookup.start();
    return lookup;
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
  private void conclude(RouteLookup lookup, List<TopicRoutes> before) {
    for (TopicRoutes known : before) {
      Map<NodeConnection, String> ids = lookup.idsOf(known.name());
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
