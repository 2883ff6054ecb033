package dev.lockstep.server.cluster;

import com.google.common.collect.Maps;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaWatch;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Of the partitions that this node leads, those that one background task has to look at: their
 * replica or their topic has changed since it last did, or a node has come up or gone down.
 */
public final class LeaderWatch {
  private final MetadataCache metadataCache;
  private final Replicas replicas;
  private final ReplicaWatch watch;
  private final AtomicBoolean peersChanged = new AtomicBoolean();
  private @Nullable ClusterMetadata seen;
  private Map<Long, TopicRecord> topicsBySerial = Map.of();

  LeaderWatch(MetadataCache metadataCache, Replicas replicas, PeerTransport transport) {
    this.metadataCache = metadataCache;
    this.replicas = replicas;
    watch = replicas.watch();
    transport.changed().listen(() -> peersChanged.set(true));
  }

  public void add(Replica replica) {
    watch.add(replica);
  }

  public void addAll() {
    watch.addAll();
  }

  /**
   * One pass, for the task's own thread.
   *
   * @param led returns whether the next pass must visit the partition even if nothing has changed
   * @param notLed is given the replicas that have ceased to lead, among others that do not
   */
  public void visit(BiPredicate<Partition, Replica> led, Consumer<Replica> notLed) {
    if (peersChanged.getAndSet(false)) {
      watch.addAll();
    }
    addChangedTopics();
    watch.visit(
        replica -> {
          TopicRecord topic = topicsBySerial.get(GroupIds.serialOf(replica.group()));
          int number = GroupIds.partitionOf(replica.group());
          boolean known = topic != null && number < topic.getPartitionsCount();
          if (topic != null && known && !replica.isClosed() && replica.leadership().isReady()) {
            return led.test(new Partition(topic, number), replica);
          }
          notLed.accept(replica);
          // No event follows the moment at which a new leader becomes ready.
          return known && !replica.isClosed() && replica.leadership().term() != 0;
        });
  }

  @SuppressWarnings("ReferenceEquality") // Each is a new object after a change, and large.
  private void addChangedTopics() {
    ClusterMetadata metadata = metadataCache.current();
    if (metadata == seen) {
      return;
    }
    for (TopicRecord topic : metadata.topics().values()) {
      if (topic != topicsBySerial.get(topic.getSerial())) {
        Partition.of(topic).forEach(partition -> replicas.get(partition.id()).ifPresent(this::add));
      }
    }
    topicsBySerial = Maps.uniqueIndex(metadata.topics().values(), TopicRecord::getSerial);
    seen = metadata;
  }
}
