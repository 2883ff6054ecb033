package dev.lockstep.server.cluster;

import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_NODES;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.AddPartitions;
import dev.lockstep.internal.state.AlterTopic;
import dev.lockstep.internal.state.CallerRecord;
import dev.lockstep.internal.state.ChangeAccess;
import dev.lockstep.internal.state.CreateTopic;
import dev.lockstep.internal.state.DeleteTopic;
import dev.lockstep.internal.state.IssueProducerId;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.raft.Proposer.Decision;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Changes the metadata. It works only on the node that leads the metadata group. */
public final class Controller {
  private static final Logger LOG = LoggerFactory.getLogger(Controller.class);
  private static final int DEFAULT_REPLICAS = 3;
  private static final Duration ELECTION_WAIT = Duration.ofSeconds(5);

  private final Catalog catalog;
  private final Routing routing;
  private final Reports reports;
  private CompletableFuture<?> lastChange = CompletableFuture.completedFuture(null);

  Controller(Catalog catalog, Routing routing, Reports reports) {
    this.catalog = catalog;
    this.routing = routing;
    this.reports = reports;
  }

  /** The draft has its name, settings and request id. */
  public CompletableFuture<TopicRecord> create(
      TopicRecord draft, int partitions, OptionalInt wantedReplicas) {
    return change(
            "Created",
            metadata -> {
              int nodes = metadata.stayingMembers().size();
              int replicas = wantedReplicas.orElse(Math.min(DEFAULT_REPLICAS, nodes));
              if (replicas > nodes) {
                throw new ApiException(
                    REASON_NOT_ENOUGH_NODES,
                    "%s replicas need as many nodes, but the cluster has %s."
                        .formatted(replicas, nodes));
              }
              TopicRecord.Builder topic =
                  draft.toBuilder()
                      .setId(UUID.randomUUID().toString())
                      .addAllPartitions(
                          new Placer(metadata, List.of(), routing::isUp)
                              .place(partitions, replicas));
              return Operation.newBuilder()
                  .setCreateTopic(CreateTopic.newBuilder().setTopic(topic));
            })
        .thenCompose(this::awaitLeaders);
  }

  public CompletableFuture<TopicRecord> grow(String name, int partitions) {
    return change(
            "Grew",
            metadata -> {
              TopicRecord topic = metadata.topic(name, "");
              int first = Math.min(partitions, topic.getPartitionsCount());
              var placer = new Placer(metadata, topic.getPartitionsList(), routing::isUp);
              return Operation.newBuilder()
                  .setAddPartitions(
                      AddPartitions.newBuilder()
                          .setName(name)
                          .setTopicId(topic.getId())
                          .setFirstPartition(first)
                          .addAllPartitions(
                              placer.place(
                                  partitions - first,
                                  Math.min(
                                      topic.getReplication(), metadata.stayingMembers().size()))));
            })
        .thenCompose(this::awaitLeaders);
  }

  public CompletableFuture<TopicRecord> alter(AlterTopic alteration) {
    return change("Altered", metadata -> Operation.newBuilder().setAlterTopic(alteration));
  }

  public CompletableFuture<TopicRecord> delete(String name, String id) {
    return change(
        "Deleted",
        metadata ->
            Operation.newBuilder()
                .setDeleteTopic(
                    DeleteTopic.newBuilder()
                        .setName(name)
                        .setTopicId(metadata.topic(name, id).getId())));
  }

  /** Answers once every node that is up obeys the change. */
  public CompletableFuture<CallerRecord> changeAccess(ChangeAccess.Builder change) {
    return propose(Operation.newBuilder().setChangeAccess(change))
        .thenCompose(
            decision ->
                reports
                    .awaitMetadata(decision.index())
                    .thenApply(known -> decision.verdict().getCaller()));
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
            .handle((previous, failure) -> routing.leading(catalog))
            .thenCompose(leader -> propose(plan.apply(catalog.current())));
    lastChange = decided;
    return decided.thenCompose(
        decision -> {
          TopicRecord topic = decision.verdict().getTopic();
          LOG.info(
              "{} topic {}: id {}, partitions {}, settings {}",
              verb,
              topic.getName(),
              topic.getId(),
              topic.getPartitionsCount(),
              new TreeMap<>(topic.getSettingsMap()));
          return reports.awaitMetadata(decision.index()).thenApply(known -> topic);
        });
  }

  public CompletableFuture<Decision> propose(Operation.Builder operation) {
    return routing
        .leading(catalog)
        .proposer()
        .propose(operation, ByteString.EMPTY)
        .thenApply(Decision::accepted);
  }

  private CompletableFuture<TopicRecord> awaitLeaders(TopicRecord topic) {
    return routing
        .changed()
        .await(
            () ->
                IntStream.range(0, topic.getPartitionsCount())
                    .mapToObj(number -> new Partition(topic, number))
                    .allMatch(p -> routing.leaderOf(p).isPresent() || !routing.hasMajorityUp(p)),
            ELECTION_WAIT)
        .thenApply(led -> topic);
  }
}
