package dev.lockstep.server.cluster;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.internal.state.AddPartitions;
import dev.lockstep.internal.state.AlterTopic;
import dev.lockstep.internal.state.CallerRecord;
import dev.lockstep.internal.state.ChangeAccess;
import dev.lockstep.internal.state.CreateTopic;
import dev.lockstep.internal.state.DeleteTopic;
import dev.lockstep.internal.state.IssueProducerId;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.KeyChecks;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Changes the metadata. It works only on the node that leads the metadata group. */
public final class Controller {
  private static final Logger LOG = LoggerFactory.getLogger(Controller.class);
  private static final Duration ELECTION_WAIT = Duration.ofSeconds(5);

  private final MetadataCache metadataCache;
  private final Routing routing;
  private final StatusCollector reports;
  private final KeyCheckDriver keyChecks;
  private CompletableFuture<?> lastChange = CompletableFuture.completedFuture(null);

  Controller(
      MetadataCache metadataCache,
      Routing routing,
      StatusCollector reports,
      KeyCheckParticipant participant) {
    this.metadataCache = metadataCache;
    this.routing = routing;
    this.reports = reports;
    keyChecks = new KeyCheckDriver(routing, participant, this::propose);
  }

  /** The draft has its name, settings and request id. */
  public CompletableFuture<TopicRecord> create(
      TopicRecord draft, int partitions, OptionalInt wantedReplicas) {
    return change("Created", metadata -> planCreate(metadata, draft, partitions, wantedReplicas))
        .thenCompose(this::awaitLeaders);
  }

  private Operation.Builder planCreate(
      ClusterMetadata metadata, TopicRecord draft, int partitions, OptionalInt wantedReplicas) {
    int replicas = wantedReplicas.orElse(ReplicationFactor.byDefault(metadata));
    ReplicationFactor.checkNodesSuffice(replicas, metadata);
    var placed = new ReplicaPlacer(metadata, List.of(), routing::isUp).place(partitions, replicas);
    // A retry must get its topic, and groups must work in a cluster that has more already.
    if (!metadata.topics().containsKey(draft.getName()) && !ReplicationFactor.isAutomatic(draft)) {
      UpgradeCapacity.checkRoomFor(placed, metadata);
    }
    var topic = draft.toBuilder().setId(UUID.randomUUID().toString()).addAllPartitions(placed);
    return Operation.newBuilder().setCreateTopic(CreateTopic.newBuilder().setTopic(topic));
  }

  public CompletableFuture<TopicRecord> grow(String name, int partitions) {
    TopicRecord topic = metadataIfLeading().topic(name, "");
    return KeyChecks.isNeededToGrow(topic, partitions)
        ? keyChecks.run(topic, partitions, partitions, passed -> grow(topic, partitions, passed))
        : grow(topic, partitions, /* checkedRevision= */ 0);
  }

  private CompletableFuture<TopicRecord> grow(
      TopicRecord seen, int partitions, long checkedRevision) {
    return change("Grew", metadata -> planGrow(metadata, seen, partitions, checkedRevision))
        .thenCompose(this::awaitLeaders);
  }

  private Operation.Builder planGrow(
      ClusterMetadata metadata, TopicRecord seen, int partitions, long checkedRevision) {
    TopicRecord topic = metadata.topic(seen.getName(), seen.getId());
    int first = Math.min(partitions, topic.getPartitionsCount());
    int replicas = Math.min(topic.getReplication(), metadata.stayingMembers().size());
    var placer = new ReplicaPlacer(metadata, topic.getPartitionsList(), routing::isUp);
    var add = AddPartitions.newBuilder().setName(topic.getName()).setTopicId(topic.getId());
    add.setCheckedRevision(checkedRevision).setFirstPartition(first);
    add.addAllPartitions(placer.place(partitions - first, replicas));
    UpgradeCapacity.checkRoomFor(add.getPartitionsList(), metadata);
    return Operation.newBuilder().setAddPartitions(add);
  }

  public CompletableFuture<TopicRecord> alter(AlterTopic alteration) {
    TopicRecord topic = metadataIfLeading().topic(alteration.getName(), "");
    return KeyChecks.isNeededToAlter(topic, alteration)
        ? keyChecks.run(
            topic,
            topic.getPartitionsCount(),
            alteration,
            passed -> alter(topic, alteration, passed))
        : alter(topic, alteration, /* checkedRevision= */ 0);
  }

  private CompletableFuture<TopicRecord> alter(
      TopicRecord seen, AlterTopic alteration, long checkedRevision) {
    return change(
        "Altered",
        metadata -> {
          TopicRecord topic = metadata.topic(seen.getName(), seen.getId());
          if (alteration.getReplication() > topic.getReplication()) {
            ReplicationFactor.checkRaise(topic, alteration.getReplication(), metadata);
          }
          return Operation.newBuilder()
              .setAlterTopic(alteration.toBuilder().setCheckedRevision(checkedRevision));
        });
  }

  /** Blocks. A key check pauses writes, so one that nobody is running must be ended. */
  public void cancelOrphanedKeyChecks() {
    keyChecks.cancelOrphans(metadataCache.current());
  }

  /** Throws where to go instead, unless this node is the controller. */
  public ClusterMetadata metadataIfLeading() {
    var unused = routing.leading(metadataCache);
    return metadataCache.current();
  }

  public CompletableFuture<TopicRecord> setRestoring(SetRestoringRequest request) {
    return change(
        request.getRestoring() ? "Restoring" : "Restored",
        metadata -> Operation.newBuilder().setSetRestoring(request));
  }

  public CompletableFuture<TopicRecord> delete(String name, String id) {
    var delete = DeleteTopic.newBuilder().setName(name);
    return change(
        "Deleted",
        metadata ->
            Operation.newBuilder()
                .setDeleteTopic(delete.setTopicId(metadata.topic(name, id).getId())));
  }

  /** Answers once every node that is up enforces the change. */
  public CompletableFuture<CallerRecord> changeAccess(ChangeAccess.Builder change) {
    return propose(Operation.newBuilder().setChangeAccess(change))
        .thenCompose(this::onceAppliedEverywhere)
        .thenApply(Verdict::getCaller);
  }

  private CompletableFuture<Verdict> onceAppliedEverywhere(Decision decision) {
    return reports.behindMetadata(decision.index()).thenApply(behind -> decision.verdict());
  }

  public CompletableFuture<Long> issueProducerId(OptionalInt owner) {
    IssueProducerId.Builder issue = IssueProducerId.newBuilder();
    owner.ifPresent(issue::setOwner);
    return propose(Operation.newBuilder().setIssueProducerId(issue))
        .thenApply(decision -> decision.verdict().getProducerId());
  }

  /**
   * Changes are planned one after another, so that each placement sees the one before. The answer
   * waits until every node that is up knows of it, so that the caller may go to any of them next.
   */
  private synchronized CompletableFuture<TopicRecord> change(
      String verb, Function<ClusterMetadata, Operation.Builder> plan) {
    CompletableFuture<Decision> decided =
        lastChange
            .handle((previous, failure) -> metadataIfLeading())
            .thenCompose(metadata -> propose(plan.apply(metadata)));
    lastChange = decided;
    return decided.thenCompose(
        decision -> {
          TopicRecord topic = decision.verdict().getTopic();
          LOG.info(
              "{} topic {}: id {}, partitions {}, replicas {}, settings {}",
              verb,
              topic.getName(),
              topic.getId(),
              topic.getPartitionsCount(),
              topic.getReplication(),
              new TreeMap<>(topic.getSettingsMap()));
          return onceAppliedEverywhere(decision).thenApply(Verdict::getTopic);
        });
  }

  public CompletableFuture<Decision> propose(Operation.Builder operation) {
    return routing
        .leading(metadataCache)
        .proposer()
        .propose(operation, ByteString.EMPTY)
        .thenApply(Decision::accepted);
  }

  private CompletableFuture<TopicRecord> awaitLeaders(TopicRecord topic) {
    Predicate<Partition> settled = p -> routing.leaderOf(p).isPresent() || !routing.hasQuorumUp(p);
    // Thousands of elections each ask again, so a partition that has settled is not looked at
    // twice.
    var unsettled = new ArrayDeque<>(Partition.of(topic));
    BooleanSupplier allSettled =
        () -> {
          synchronized (unsettled) {
            while (!unsettled.isEmpty() && settled.test(unsettled.element())) {
              unsettled.remove();
            }
            return unsettled.isEmpty();
          }
        };
    return routing.changed().await(allSettled, ELECTION_WAIT).thenApply(led -> topic);
  }
}
