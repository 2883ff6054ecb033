package dev.lockstep.client.consumer;

import com.google.common.base.Joiner;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.TopicRoutes;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** The partitions that a member has been assigned, and the consumer that reads them. */
final class AssignedPartitions {
  private final ClusterClient cluster;
  private final StreamingConsumer reader;
  private final OffsetFetch fetch;
  private final Map<Grant, AssignedPartition> byGrant = new LinkedHashMap<>();

  /** Those that are read, to be found for each record. */
  private Map<TopicPartition, AssignedPartition> reading = Map.of();

  /**
   * Lost or revoked with records that were polled and not committed. A transaction may yet commit
   * them.
   */
  private final Map<TopicPartition, AssignedPartition> lostUncommitted = new LinkedHashMap<>();

  AssignedPartitions(ClusterClient cluster, StreamingConsumer reader, String group) {
    this.cluster = cluster;
    this.reader = reader;
    fetch = new OffsetFetch(cluster, group);
  }

  List<AssignedPartition> where(Predicate<AssignedPartition> wanted) {
    return byGrant.values().stream().filter(wanted).toList();
  }

  /** Without those that the listener has not been notified of. */
  static Set<TopicPartition> partitionsOf(List<AssignedPartition> partitions) {
    return ImmutableSet.copyOf(
        partitions.stream()
            .filter(assigned -> assigned.start != null)
            .map(assigned -> assigned.partition)
            .iterator());
  }

  void addGranted(GroupHeartbeat.Grants grants) {
    grants.assigned().stream()
        .sorted(Comparator.comparing(Grant::getTopic).thenComparing(Grant::getPartition))
        .forEach(
            grant ->
                byGrant.computeIfAbsent(
                    grant, fresh -> new AssignedPartition(grant, grants.memberId())));
  }

  /** Puts in position those whose offsets have come, and returns the ones that are new. */
  List<AssignedPartition> startWaiting() {
    List<AssignedPartition> waiting = where(assigned -> assigned.waiting);
    if (waiting.isEmpty()) {
      fetch.cancel();
      return List.of();
    }
    Map<AssignedPartition, Position> found =
        Map.copyOf(Maps.filterKeys(fetch.advance(waiting), this::isRouted));
    if (found.isEmpty()) {
      return List.of();
    }
    read(assigned -> !assigned.waiting || found.containsKey(assigned));
    List<AssignedPartition> fresh =
        where(assigned -> found.containsKey(assigned) && assigned.start == null);
    found.forEach(
        (assigned, offset) -> {
          Bookmark start =
              offset.hasOffset() || assigned.start == null ? new Bookmark(offset) : assigned.start;
          reader.seek(start);
          assigned.start = start;
          assigned.startAt(offset);
        });
    return fresh;
  }

  /** The client's routes, or the grant, may be of an earlier topic with the same name. */
  private boolean isRouted(AssignedPartition assigned) {
    Predicate<TopicRoutes> same = routes -> routes.id().equals(assigned.grant.getTopicId());
    return same.test(cluster.routes().lookUp(assigned.grant.getTopic(), same));
  }

  /** Call with the records that the caller gets. */
  void notePolled(List<ConsumerRecord> records) {
    for (ConsumerRecord record : records) {
      Objects.requireNonNull(reading.get(record.topicPartition())).notePolled();
    }
  }

  /** Call when the caller has dealt with every record so far. */
  void noteHandled() {
    for (AssignedPartition assigned : byGrant.values()) {
      if (!assigned.waiting && !reader.fetchPosition(assigned.partition).isAt(assigned.handled)) {
        assigned.handled = positionOf(assigned);
      }
    }
  }

  Position positionOf(AssignedPartition assigned) {
    return assigned.waiting
        ? assigned.committed()
        : reader.fetchPosition(assigned.partition).toPosition();
  }

  /** Of the positions, those that a commit would change. */
  Map<AssignedPartition, Position> uncommitted(Function<AssignedPartition, Position> positions) {
    var uncommitted = new LinkedHashMap<AssignedPartition, Position>();
    byGrant.values().forEach(assigned -> uncommitted.put(assigned, positions.apply(assigned)));
    uncommitted.entrySet().removeIf(entry -> !entry.getKey().needsCommit(entry.getValue()));
    return uncommitted;
  }

  void drop(List<AssignedPartition> partitions, boolean reportUncommitted) {
    for (AssignedPartition assigned : partitions) {
      if (reportUncommitted && assigned.hasUncommittedRecords()) {
        lostUncommitted.put(assigned.partition, assigned);
      }
      byGrant.remove(assigned.grant);
    }
    read(assigned -> !assigned.waiting);
  }

  /** Throws once for each loss. */
  void checkNothingLost() {
    lostUncommitted.values().removeIf(assigned -> !assigned.hasUncommittedRecords());
    if (!lostUncommitted.isEmpty()) {
      String lost = Joiner.on(", ").join(lostUncommitted.keySet());
      lostUncommitted.clear();
      throw new LockstepException(
          Reason.NOT_OWNER,
          "The member has lost %s, where records were polled and not committed. No offset was committed."
              .formatted(lost));
    }
  }

  void setPaused(Collection<TopicPartition> partitions, boolean paused) {
    Set<TopicPartition> chosen = Set.copyOf(partitions);
    List<AssignedPartition> found = where(assigned -> chosen.contains(assigned.partition));
    Set<TopicPartition> missing = Sets.difference(chosen, partitionsOf(found));
    if (!missing.isEmpty()) {
      throw StreamingConsumer.notAssigned(missing.iterator().next());
    }
    found.forEach(assigned -> assigned.paused = paused);
    Set<TopicPartition> positioned = Sets.intersection(chosen, reading.keySet());
    if (paused) {
      reader.pause(positioned);
    } else {
      reader.resume(positioned);
    }
  }

  void rewind() {
    fetch.cancel();
    lostUncommitted.clear();
    byGrant.values().forEach(AssignedPartition::rewind);
    read(assigned -> false);
  }

  private void read(Predicate<AssignedPartition> wanted) {
    var chosen = new LinkedHashMap<TopicPartition, AssignedPartition>();
    where(wanted).forEach(assigned -> chosen.put(assigned.partition, assigned));
    reader.read(chosen.keySet(), /* reopenDeleted= */ false);
    reader.pause(Maps.filterValues(chosen, assigned -> assigned.paused).keySet());
    reading = chosen;
  }
}
