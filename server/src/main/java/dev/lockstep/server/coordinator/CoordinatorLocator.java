package dev.lockstep.server.coordinator;

import dev.lockstep.internal.peer.FoundCoordinators;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.LeaderClient;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.KeyPartitioner;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Finds the coordinator of a consumer group or transactional id, and creates them at first use. */
public final class CoordinatorLocator {
  private final Cluster cluster;
  private @Nullable CompletableFuture<Verdict> creation;

  CoordinatorLocator(Cluster cluster, Executor pool) {
    this.cluster = cluster;
    cluster
        .leaderClient()
        .serve(Frame.BodyCase.FOUND_COORDINATORS, pool, call -> createTopicOnce());
  }

  /** By number. Empty if this node's metadata has none yet. */
  List<Partition> known() {
    return topic().map(Partition::of).orElse(List.of());
  }

  /** Once it completes, {@link #known} is empty only if the cluster had no coordinators. */
  CompletableFuture<Void> awaitKnown() {
    return topic().isPresent() ? CompletableFuture.allOf() : cluster.metadataCache().catchUp();
  }

  /** Empty if the cluster has never had a group or a transaction. */
  public CompletableFuture<Optional<Partition>> find(String name) {
    Optional<Partition> known = knownFor(name);
    return known.isPresent()
        ? CompletableFuture.completedFuture(known)
        : cluster.metadataCache().catchUp().thenApply(caughtUp -> knownFor(name));
  }

  public CompletableFuture<Partition> findOrCreate(String name) {
    Optional<Partition> known = knownFor(name);
    if (known.isPresent()) {
      return CompletableFuture.completedFuture(known.get());
    }
    var create = Frame.newBuilder().setFoundCoordinators(FoundCoordinators.getDefaultInstance());
    return cluster
        .leaderClient()
        .call(cluster.metadataCache(), create, LeaderClient.PROPOSAL_TIMEOUT)
        .thenCompose(created -> find(name))
        .thenApply(found -> found.orElseThrow(StateClosedException::new));
  }

  private Optional<Partition> knownFor(String name) {
    ByteBuffer key = StandardCharsets.UTF_8.encode(name);
    return topic()
        .map(
            topic ->
                new Partition(topic, KeyPartitioner.partitionOf(key, topic.getPartitionsCount())));
  }

  private Optional<TopicRecord> topic() {
    return Optional.ofNullable(cluster.metadata().topics().get(Coordination.TOPIC));
  }

  /** All members of the first group may ask at once. */
  private synchronized CompletableFuture<Verdict> createTopicOnce() {
    if (creation == null || creation.isDone()) {
      creation = createTopic();
    }
    return creation.copy();
  }

  /** The fixed request id makes a second creation a retry of the first. */
  private CompletableFuture<Verdict> createTopic() {
    var draft =
        TopicRecord.newBuilder().setName(Coordination.TOPIC).setRequestId(Coordination.TOPIC);
    return cluster
        .controller()
        .create(draft.build(), Coordination.COORDINATORS, OptionalInt.empty())
        .thenApply(topic -> Verdict.getDefaultInstance());
  }
}
