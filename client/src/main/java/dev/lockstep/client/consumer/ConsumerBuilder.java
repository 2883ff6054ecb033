package dev.lockstep.client.consumer;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.Range;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The options of a {@link Consumer}, a {@link GroupConsumer} or a {@link TableView}. */
public final class ConsumerBuilder {
  private final ClusterClient cluster;
  private final List<ConsumerObserver> observers;
  private @Nullable String replica;
  private int fetchBytes = Limits.DEFAULT_FETCH_BYTES;
  private int maxPollRecords = 1000;
  private Isolation isolation = Isolation.COMMITTED;
  private @Nullable Duration commitInterval = Duration.ofSeconds(1);
  private @Nullable String memberName;
  private Duration sessionTimeout = Coordination.DEFAULT_SESSION_TIMEOUT;
  private Duration maxPollInterval = Duration.ofMinutes(5);

  /** Internal: for the client's own reads, which nobody observes. */
  public ConsumerBuilder(ClusterClient cluster) {
    this(cluster, List.of());
  }

  /** Internal: get a builder from {@code Lockstep.consumer()}. */
  public ConsumerBuilder(ClusterClient cluster, List<ConsumerObserver> observers) {
    this.observers = observers;
    this.cluster = cluster;
  }

  /**
   * Reads this node's own copy and no other. By default the leader's is read, which a follower's
   * trails by about 100 ms.
   */
  public ConsumerBuilder replica(String node) {
    this.replica = node;
    return this;
  }

  /** Roughly how much a node sends in one message. The default is 1 MiB. */
  public ConsumerBuilder fetchBytes(int fetchBytes) {
    checkArgument(
        fetchBytes >= 1 && fetchBytes <= Limits.MAX_FETCH_BYTES,
        "fetchBytes must be from 1 to %s, but got %s.",
        Limits.MAX_FETCH_BYTES,
        fetchBytes);
    this.fetchBytes = fetchBytes;
    return this;
  }

  /** The most records that one poll returns. The default is 1,000. */
  public ConsumerBuilder maxPollRecords(int maxPollRecords) {
    checkArgument(
        maxPollRecords >= 1, "maxPollRecords must be at least 1, but got %s.", maxPollRecords);
    this.maxPollRecords = maxPollRecords;
    return this;
  }

  /** The default is {@link Isolation#COMMITTED}, which is all that a table view can have. */
  public ConsumerBuilder isolation(Isolation isolation) {
    this.isolation = isolation;
    return this;
  }

  /** How often a group's member commits what earlier polls returned. The default is a second. */
  public ConsumerBuilder commitEvery(Duration interval) {
    checkArgument(!interval.isNegative(), "The interval between commits cannot be negative.");
    this.commitInterval = interval;
    return this;
  }

  /** A group's member commits only when told to, or through a transaction. */
  public ConsumerBuilder commitManually() {
    this.commitInterval = null;
    return this;
  }

  /**
   * What operators know a group's member by. It need not be unique, and has no effect on the
   * assignment. The default is the process's id and the host's name, as in {@code 4711@web-2}.
   */
  public ConsumerBuilder memberName(String name) {
    ErrorTranslator.checkArgument(() -> Coordination.checkName("member name", name));
    this.memberName = name;
    return this;
  }

  /** How long the group waits for a member that has gone silent. The default is 10 seconds. */
  public ConsumerBuilder sessionTimeout(Duration sessionTimeout) {
    checkArgument(
        Range.closed(Coordination.MIN_TIMEOUT, Coordination.MAX_SESSION_TIMEOUT)
            .contains(sessionTimeout),
        "sessionTimeout must be from a second to %s minutes.",
        Coordination.MAX_SESSION_TIMEOUT.toMinutes());
    this.sessionTimeout = sessionTimeout;
    return this;
  }

  /** A member that has not polled for this long goes silent. The default is 5 minutes. */
  public ConsumerBuilder maxPollInterval(Duration maxPollInterval) {
    checkArgument(
        maxPollInterval.compareTo(Coordination.MIN_TIMEOUT) >= 0,
        "maxPollInterval must be at least a second.");
    this.maxPollInterval = maxPollInterval;
    return this;
  }

  public Consumer build() {
    return new StreamingConsumer(cluster, options());
  }

  /** A member of the group, which joins when it {@link GroupConsumer#subscribe subscribes}. */
  public GroupConsumer buildInGroup(String group) {
    ErrorTranslator.checkArgument(() -> Coordination.checkName("group name", group));
    return new GroupMember(
        cluster,
        options(),
        new GroupOptions(
            group,
            memberName == null ? ProcessName.NAME : memberName,
            commitInterval,
            sessionTimeout,
            maxPollInterval));
  }

  /** Looks the topic up, and starts to read it into a view that is empty at first. */
  public TableView buildTableView(String topic) {
    checkArgument(isolation == Isolation.COMMITTED, "A table view shows only committed records.");
    return FollowingTableView.start(cluster, options(), topic);
  }

  private ConsumerOptions options() {
    return new ConsumerOptions(replica, fetchBytes, maxPollRecords, isolation, observers);
  }
}
