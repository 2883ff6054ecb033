package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.peer.DelegateCall;
import dev.lockstep.internal.peer.FoundCoordinators;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Participant;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.LeaderClient;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.KeyPartitioner;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;

/** Finds coordinators, and has operations committed in partitions that any node may lead. */
final class CoordinatorLocator {
  /** Longer than a proposal may take. A node that goes down fails its calls sooner. */
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  private final Cluster cluster;
  private final Replicas replicas;
  private final LeaderClient calls;

  CoordinatorLocator(Cluster cluster, Replicas replicas, PeerTransport transport, Executor pool) {
    this.cluster = cluster;
    this.replicas = replicas;
    calls =
        new LeaderClient(
            transport,
            cluster.routing(),
            pool,
            TIMEOUT,
            call -> call.hasDelegate() ? propose(call.getDelegate()) : found());
    calls.serve(Frame.BodyCase.DELEGATE);
    calls.serve(Frame.BodyCase.FOUND_COORDINATORS);
  }

  static List<Partition> coordinatorsIn(ClusterMetadata metadata) {
    TopicRecord topic = metadata.topics().get(Coordination.TOPIC);
    return topic == null
        ? List.of()
        : IntStream.range(0, topic.getPartitionsCount())
            .mapToObj(n -> new Partition(topic, n))
            .toList();
  }

  CompletableFuture<Optional<Partition>> findCoordinatorOf(String name) {
    Optional<Partition> known = knownCoordinatorOf(name);
    return known.isPresent()
        ? CompletableFuture.completedFuture(known)
        : cluster.metadataCache().catchUp().thenApply(caughtUp -> knownCoordinatorOf(name));
  }

  CompletableFuture<Partition> coordinatorOf(String name) {
    var found = Frame.newBuilder().setFoundCoordinators(FoundCoordinators.getDefaultInstance());
    return knownCoordinatorOf(name)
        .map(CompletableFuture::completedFuture)
        .orElseGet(
            () ->
                calls
                    .atLeader(cluster.metadataCache(), found.build())
                    .thenCompose(created -> findCoordinatorOf(name))
                    .thenApply(created -> created.orElseThrow(StateClosedException::new)));
  }

  private Optional<Partition> knownCoordinatorOf(String name) {
    return Optional.ofNullable(cluster.metadataCache().current().topics().get(Coordination.TOPIC))
        .map(
            topic ->
                new Partition(
                    topic,
                    KeyPartitioner.partitionOf(
                        StandardCharsets.UTF_8.encode(name), topic.getPartitionsCount())));
  }

  /** Fails with an {@link ApiException} if the operation is refused. */
  CompletableFuture<Verdict> commit(Partition partition, Operation.Builder operation) {
    var call = DelegateCall.newBuilder().setGroup(partition.id()).setOperation(operation);
    return calls.atLeader(partition, Frame.newBuilder().setDelegate(call).build());
  }

  /** A partition that has been deleted needs no marker. */
  CompletableFuture<?> mark(Participant participant, Marker marker) {
    return cluster
        .metadataCache()
        .lookUp(
            metadata ->
                new Partition(
                    metadata.topic(participant.getTopic(), participant.getTopicId()),
                    participant.getPartition()))
        .thenCompose(partition -> commit(partition, Operation.newBuilder().setMark(marker)))
        .exceptionallyCompose(
            failure ->
                Futures.cause(failure) instanceof ApiException refusal
                        && (refusal.reason() == Reason.REASON_UNKNOWN_TOPIC
                            || refusal.reason() == Reason.REASON_UNKNOWN_PARTITION)
                    ? CompletableFuture.completedFuture(Verdict.getDefaultInstance())
                    : CompletableFuture.failedFuture(failure));
  }

  private CompletableFuture<Verdict> propose(DelegateCall call) {
    return replicas
        .get(call.getGroup())
        .filter(replica -> !replica.isClosed() && replicas.health().of(call.getGroup()).isEmpty())
        .orElseThrow(() -> new ApiException(Reason.REASON_NO_LEADER, "The replica is not serving."))
        .proposer()
        .propose(call.getOperation().toBuilder())
        .thenApply(Decision::verdict);
  }

  /** The fixed request id makes a second creation a retry of the first. */
  private CompletableFuture<Verdict> found() {
    TopicRecord draft =
        TopicRecord.newBuilder()
            .setName(Coordination.TOPIC)
            .setRequestId(Coordination.TOPIC)
            .build();
    return cluster
        .controller()
        .create(draft, Coordination.COORDINATORS, OptionalInt.empty())
        .thenApply(topic -> Verdict.getDefaultInstance());
  }
}
