package dev.lockstep.client.consumer;

import com.google.common.base.Joiner;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Maps;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.TopicRoutes;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** The partitions that a member has taken up, and the consumer that reads them. */
final class AssignedPartitions {
  private final ClusterClient cluster;
  private final StreamingConsumer reader;
  private final OffsetFetch fetch;
  private final Map<Grant, AssignedPartition> held = new LinkedHashMap<>();

  /** Those that are read, to be found for each record. */
  private Map<TopicPartition, AssignedPartition> reading = Map.of();

  /**
   * Given up with records that were polled and not committed. A transaction may yet commit them.
   */
  private final Map<TopicPartition, AssignedPartition> forfeited = new LinkedHashMap<>();

  AssignedPartitions(ClusterClient cluster, StreamingConsumer reader, String group) {
    this.cluster = cluster;
    this.reader = reader;
    fetch = new OffsetFetch(cluster, group);
  }

  List<AssignedPartition> where(Predicate<AssignedPartition> wanted) {
    return held.values().stream().filter(wanted).toList();
  }

  /** Without those that the listener has not heard of. */
  static Set<TopicPartition> partitionsOf(List<AssignedPartition> assignedPartitions) {
    return assignedPartitions.stream()
        .filter(holding -> holding.start != null)
        .map(holding -> holding.partition)
        .collect(ImmutableSet.toImmutableSet());
  }

  void takeUp(GroupHeartbeat.Grants grants) {
    grants.assigned().stream()
        .sorted(Comparator.comparing(Grant::getTopic).thenComparing(Grant::getPartition))
        .forEach(
            grant ->
                held.computeIfAbsent(
                    grant, fresh -> new AssignedPartition(grant, grants.memberId())));
  }

  /** Puts in position those whose offsets have come, and returns the ones that are new. */
  List<AssignedPartition> startWaiting() {
    List<AssignedPartition> waiting = where(holding -> holding.waiting);
    if (waiting.isEmpty()) {
      fetch.cancel();
      return List.of();
    }
    Map<AssignedPartition, Position> found =
        Map.copyOf(Maps.filterKeys(fetch.advance(waiting), this::isRouted));
    if (found.isEmpty()) {
      return List.of();
    }
    read(holding -> !holding.waiting || found.containsKey(holding));
    List<AssignedPartition> fresh =
        where(holding -> found.containsKey(holding) && holding.start == null);
    found.forEach(
        (holding, offset) -> {
          Bookmark start =
              offset.hasOffset() || holding.start == null ? new Bookmark(offset) : holding.start;
          reader.seek(start);
          holding.start = start;
          holding.startAt(offset);
        });
    return fresh;
  }

  /** The client's routes, or the grant, may be of an earlier topic with the same name. */
  private boolean isRouted(AssignedPartition holding) {
    Predicate<TopicRoutes> same = routes -> routes.id().equals(holding.grant.getTopicId());
    return same.test(cluster.routes().lookUp(holding.grant.getTopic(), same, cluster.timeout()));
  }

  /** Call with the records that the caller gets. */
  void notePolled(List<ConsumerRecord> records) {
    for (ConsumerRecord record : records) {
      Objects.requireNonNull(reading.get(record.topicPartition())).notePolled();
    }
  }

  /** Call when the caller has dealt with every record so far. */
  void noteHandled() {
    for (AssignedPartition holding : held.values()) {
      if (!holding.waiting && !reader.cursorOf(holding.partition).isAt(holding.handled)) {
        holding.handled = positionOf(holding);
      }
    }
  }

  Position positionOf(AssignedPartition holding) {
    return holding.waiting ? holding.committed() : reader.cursorOf(holding.partition).toPosition();
  }

  /** Of the positions, those that a commit would change. */
  Map<AssignedPartition, Position> news(Function<AssignedPartition, Position> positions) {
    var news = new LinkedHashMap<AssignedPartition, Position>();
    held.values().forEach(holding -> news.put(holding, positions.apply(holding)));
    news.entrySet().removeIf(entry -> !entry.getKey().isNews(entry.getValue()));
    return news;
  }

  void drop(List<AssignedPartition> assignedPartitions, boolean mustTell) {
    for (AssignedPartition holding : assignedPartitions) {
      if (mustTell && holding.hasUncommittedRecords()) {
        forfeited.put(holding.partition, holding);
      }
      held.remove(holding.grant);
    }
    read(holding -> !holding.waiting);
  }

  /** Throws once for each loss. */
  void checkNoneForfeited() {
    forfeited.values().removeIf(holding -> !holding.hasUncommittedRecords());
    if (!forfeited.isEmpty()) {
      String lost = Joiner.on(", ").join(forfeited.keySet());
      forfeited.clear();
      throw new LockstepException(
          Reason.NOT_OWNER,
          "The member has lost %s, where records were polled and not committed. No offset was committed."
              .formatted(lost));
    }
  }

  void rewind() {
    fetch.cancel();
    forfeited.clear();
    held.values().forEach(AssignedPartition::rewind);
    read(holding -> false);
  }

  private void read(Predicate<AssignedPartition> wanted) {
    var chosen = new LinkedHashMap<TopicPartition, AssignedPartition>();
    where(wanted).forEach(holding -> chosen.put(holding.partition, holding));
    reader.read(chosen.keySet(), /* reopenDeleted= */ false);
    reading = chosen;
  }
}
