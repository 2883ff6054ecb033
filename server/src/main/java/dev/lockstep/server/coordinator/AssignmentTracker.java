package dev.lockstep.server.coordinator;

import com.google.common.base.Stopwatch;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.HeartbeatResponse;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What one member of KIP-848 has said and has been told. It repeats nothing that is unchanged, and
 * acknowledges an assignment by listing what it owns. Partitions are grants without name or number.
 */
public final class AssignmentTracker {
  /** Or a group would take memory for its members times its topics. */
  private static final Interner<List<String>> SUBSCRIPTIONS = Interners.newWeakInterner();

  private boolean askedForAll;
  private @Nullable Set<Grant> owned;
  private Set<Grant> sent = Set.of();
  private boolean acknowledged = true;
  private final Stopwatch revoking = Stopwatch.createUnstarted();
  private @Nullable List<String> topics;
  private String regex = "";

  /** True once, if this leader has yet to hear everything. An error makes the member send it. */
  public synchronized boolean mustAskForAll(boolean isComplete) {
    boolean ask = !isComplete && owned == null && !askedForAll;
    askedForAll = true;
    return ask;
  }

  public synchronized void subscribe(
      Optional<List<String>> names, Optional<String> pattern, List<String> recorded) {
    regex = pattern.orElse(regex);
    if (names.isPresent() || topics == null) {
      topics =
          SUBSCRIPTIONS.intern(
              names.orElse(pattern.isPresent() ? List.of() : recorded).stream().sorted().toList());
    }
  }

  public synchronized List<String> topics() {
    return Objects.requireNonNullElse(topics, List.of());
  }

  public synchronized String regex() {
    return regex;
  }

  /** A member that joins has given everything up. */
  public synchronized void reset() {
    owned = Set.of();
    sent = Set.of();
    acknowledged = true;
    topics = List.of();
    regex = "";
  }

  /** The revoked grants that the member neither owns nor can be about to take. */
  public synchronized List<Grant> releasable(
      HeartbeatResponse grants, Optional<Set<Grant>> reported) {
    if (owned == null) {
      // An earlier leader may have told it of any of them.
      sent = partitionsOf(grants);
    }
    Set<Grant> now =
        reported.map(all -> bounded(all, grants)).orElse(Objects.requireNonNullElse(owned, sent));
    owned = now;
    acknowledged |= reported.isPresent();
    List<Grant> free =
        grants.getRevokedList().stream()
            .filter(
                grant ->
                    acknowledged
                        && !now.contains(partitionOf(grant))
                        && !sent.contains(partitionOf(grant)))
            .toList();
    if (free.size() == grants.getRevokedCount()) {
      revoking.reset();
    } else if (!revoking.isRunning()) {
      revoking.start();
    }
    return free;
  }

  /**
   * Of what a member claims without a grant, one partition is enough to show that it is mistaken.
   */
  private Set<Grant> bounded(Set<Grant> reported, HeartbeatResponse grants) {
    Set<Grant> possible = Sets.union(sent, partitionsOf(grants));
    return ImmutableSet.copyOf(
        Iterables.concat(
            Sets.intersection(reported, possible),
            Iterables.limit(Sets.difference(reported, possible), 1)));
  }

  public synchronized Duration revokingFor() {
    return revoking.elapsed();
  }

  /**
   * What to tell the member, unless it is known to have it. Nothing is taken back before it is
   * acknowledged.
   */
  public synchronized Optional<Set<Grant>> next(List<Grant> assigned) {
    Set<Grant> target = partitionsOf(assigned);
    boolean changes = !target.equals(sent) && (acknowledged || target.containsAll(sent));
    if (changes) {
      sent = target;
      acknowledged = acknowledged && target.equals(owned);
    }
    return changes || !sent.equals(owned) ? Optional.of(sent) : Optional.empty();
  }

  private static Set<Grant> partitionsOf(HeartbeatResponse grants) {
    return partitionsOf(Iterables.concat(grants.getAssignedList(), grants.getRevokedList()));
  }

  private static Set<Grant> partitionsOf(Iterable<Grant> grants) {
    return ImmutableSet.copyOf(Iterables.transform(grants, AssignmentTracker::partitionOf));
  }

  private static Grant partitionOf(Grant grant) {
    return grant.toBuilder().clearTopic().clearNumber().build();
  }
}
