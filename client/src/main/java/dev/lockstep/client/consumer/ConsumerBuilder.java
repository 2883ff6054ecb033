package dev.lockstep.client.consumer;

import static com.google.common.base.Preconditions.checkArgument;

import dev.lockstep.client.routing.Cluster;
import dev.lockstep.wire.Limits;
import org.jspecify.annotations.Nullable;

/** The options of a {@link Consumer} or a {@link TableView}. */
public final class ConsumerBuilder {
  private final Cluster cluster;
  private @Nullable String replica;
  private int fetchBytes = Limits.DEFAULT_FETCH_BYTES;
  private int maxPollRecords = 1000;

  /** Internal: get a builder from {@code Lockstep.consumer()}. */
  public ConsumerBuilder(Cluster cluster) {
    this.cluster = cluster;
  }

  /** Reads this node's own copy and no other. By default the leader's is read. */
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

  public Consumer build() {
    return new StreamingConsumer(cluster, options());
  }

  /** Looks the topic up, and starts to read it into a view that is empty at first. */
  public TableView buildTableView(String topic) {
    return FollowingTableView.start(cluster, options(), topic);
  }

  private ConsumerOptions options() {
    return new ConsumerOptions(replica, fetchBytes, maxPollRecords);
  }
}
