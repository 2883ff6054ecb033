package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import com.google.common.collect.Lists;
import dev.lockstep.api.v1.FetchOffsetsResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.DeleteOffsets;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.KafkaOffset;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.groups.GroupRows;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.Coordination;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * The offsets of a group as Kafka's clients see them. Each call must be made at the group's
 * coordinator.
 */
public record KafkaOffsetApi(
    Dispatcher calls,
    Router router,
    MetadataCache metadataCache,
    CoordinatorService coordinators,
    GroupPositions positions) {
  /**
   * One partition's offset.
   *
   * @param offset which may be pending, and then may have no offset
   */
  public record Committed(FetchOffsetsResponse.Offset offset, KafkaOffset kafka) {}

  /**
   * Stores the offsets, all or none.
   *
   * @param commit its member and offsets, and any transaction with its producer's epoch
   * @param mode how the group's coordinator comes to take part in that transaction
   */
  public CompletableFuture<Void> commit(Session session, KafkaCommit commit, EnlistMode mode) {
    String group = commit.getMember().getGroup();
    List<Position> partitions =
        Lists.transform(commit.getOffsetsList(), KafkaCommit.Offset::getPosition);
    Permission plain =
        Permission.onGroup(RIGHT_WRITE, group)
            .and(Permission.onTopics(RIGHT_READ, Lists.transform(partitions, Position::getTopic)));
    Callable<CompletableFuture<Void>> store =
        () ->
            metadataCache
                .lookUp(metadata -> placed(commit, metadata))
                .thenCompose(
                    placed ->
                        router.atOwnCoordinator(
                            "group name",
                            group,
                            (at, coordinator) ->
                                coordinators
                                    .missedDeletes()
                                    .withPurges(coordinator, placed)
                                    .thenCompose(whole -> store(whole, mode, at, coordinator))));
    // Without a generation, a group that has no members takes any member id.
    boolean isReset =
        commit.getMember().getGeneration() < 0 || commit.getMember().getMemberId().isEmpty();
    return calls.coordinatorWrite(
        session,
        commit.hasTransaction()
            ? plain.and(TransactionApi.permissionFor(commit.getTransaction()))
            : plain,
        commit,
        isReset ? session.audited(GroupRequests.reset(group, partitions), store) : store);
  }

  private static KafkaCommit.Builder placed(KafkaCommit commit, ClusterMetadata metadata) {
    KafkaCommit.Builder placed = commit.toBuilder();
    var shapes = new LinkedHashSet<TopicShape>();
    for (KafkaCommit.Offset.Builder offset : placed.getOffsetsBuilderList()) {
      check(offset.build());
      TopicRecord topic =
          TopicChecks.notInternal(
              PartitionReader.partitionOf(offset.getPosition(), metadata).topic());
      offset.getPositionBuilder().setTopicId(topic.getId());
      shapes.add(GroupRequests.shapeOf(topic));
    }
    return placed.addAllShapes(shapes);
  }

  /** Throws {@link ApiException} unless the offset itself can be stored. */
  public static void check(KafkaCommit.Offset offset) {
    ApiErrors.checkLimit(
        "The size of the offset's metadata",
        offset.getKafka().getMetadataBytes().size(),
        Coordination.MAX_OFFSET_METADATA_BYTES);
  }

  private CompletableFuture<Void> store(
      KafkaCommit.Builder commit, EnlistMode mode, Partition at, ActiveCoordinator coordinator) {
    Supplier<CompletableFuture<Void>> propose =
        () ->
            coordinator
                .commit(Coordinate.newBuilder().setKafkaCommit(commit))
                .thenAccept(stored -> {});
    if (!commit.hasTransaction()) {
      return propose.get();
    }
    return coordinators
        .enlister()
        .enlisted(
            TransactionApi.checked(commit.getTransaction()),
            mode,
            at,
            coordinator.replica(),
            enlistment -> {
              commit
                  .setEnlistment(enlistment)
                  .getTransactionBuilder()
                  .setEpoch(enlistment.getTransactionNumber());
              return propose.get();
            });
  }

  /** In the topics that the caller may know of. The read is linearizable. */
  public CompletableFuture<List<Committed>> fetch(Session session, MemberRef member) {
    String group = member.getGroup();
    return calls.coordinatorRead(
        session,
        Permission.toDescribe(RESOURCE_KIND_GROUP, group),
        member,
        () ->
            router
                .atOwnCoordinator(
                    "group name", group, (at, coordinator) -> beforeReading(group, coordinator))
                .thenCompose(
                    state ->
                        state
                            .group(group)
                            .map(found -> offsetsOf(found, session.caller()))
                            .orElseGet(() -> CompletableFuture.completedFuture(List.of()))));
  }

  /** A member asks for its offsets before it reads, so its beginning is recorded by then. */
  private CompletableFuture<Coordinator> beforeReading(
      String group, ActiveCoordinator coordinator) {
    return coordinator
        .current()
        .thenCompose(
            state ->
                coordinators
                    .missedDeletes()
                    .noteBeginnings(coordinator, group)
                    .thenApply(noted -> state));
  }

  private CompletableFuture<List<Committed>> offsetsOf(
      Coordinator.GroupState group, Caller caller) {
    var extras = new HashMap<Position, KafkaOffset>();
    group.offsets().stream()
        .filter(row -> row.getProducerId() == 0 && row.hasKafka())
        .forEach(row -> extras.put(row.getPosition(), row.getKafka()));
    KafkaOffset none = KafkaOffset.newBuilder().setLeaderEpoch(-1).build();
    return positions
        .of(group)
        .thenApply(
            all ->
                all.getOffsetsList().stream()
                    .filter(
                        offset ->
                            caller.mayDescribe(
                                RESOURCE_KIND_TOPIC, offset.getPosition().getTopic()))
                    .map(
                        offset ->
                            new Committed(
                                offset,
                                withPossibleEpoch(
                                    extras.getOrDefault(offset.getPosition(), none),
                                    offset.getPosition())))
                    .toList());
  }

  /**
   * After a recovery, or from another cluster, an epoch may lie ahead. Its consumer would wait for
   * that term.
   */
  private KafkaOffset withPossibleEpoch(KafkaOffset offset, Position at) {
    TopicRecord topic = metadataCache.current().topics().get(at.getTopic());
    boolean possible =
        topic != null
            && at.getPartition() < topic.getPartitionsCount()
            && router
                .routing()
                .leaderOf(new Partition(topic, at.getPartition()))
                .filter(leader -> leader.term() >= offset.getLeaderEpoch())
                .isPresent();
    return possible ? offset : offset.toBuilder().setLeaderEpoch(-1).build();
  }

  /** Returns the topics whose offsets stay, because a member reads them. */
  public CompletableFuture<Set<String>> delete(
      Session session, String group, List<Position> partitions) {
    List<String> topics = Lists.transform(partitions, Position::getTopic);
    DeleteOffsets.Builder delete =
        DeleteOffsets.newBuilder().setGroup(group).addAllPartitions(partitions);
    return calls.coordinatorWrite(
        session,
        Permission.onGroup(RIGHT_ADMIN, group).and(Permission.onTopics(RIGHT_READ, topics)),
        delete.build(),
        session.audited(
            Change.of(delete.build()),
            kept -> kept.isEmpty() ? "" : "Kept, since a member reads them: " + kept,
            () ->
                router.atOwnCoordinator(
                    "group name",
                    group,
                    (at, coordinator) ->
                        coordinator
                            .current()
                            .thenCompose(
                                state -> {
                                  var unused =
                                      state
                                          .group(group)
                                          .orElseThrow(() -> GroupRows.unknownGroup(group));
                                  ClusterMetadata metadata = metadataCache.current();
                                  delete
                                      .getPartitionsBuilderList()
                                      .forEach(
                                          partition ->
                                              partition.setTopicId(
                                                  metadata
                                                      .topic(partition.getTopic(), "")
                                                      .getId()));
                                  return coordinator
                                      .commit(Coordinate.newBuilder().setDeleteOffsets(delete))
                                      .thenApply(deleted -> stillRead(state, delete));
                                }))));
  }

  private static Set<String> stillRead(Coordinator state, DeleteOffsets.Builder delete) {
    GroupRow row = state.rowOf(delete.getGroup());
    Set<String> readByClassic = state.readClassic(table -> table.topicsOf(row.getName()));
    return delete.getPartitionsList().stream()
        .filter(
            at -> GroupRows.reads(row, at.getTopicId()) || readByClassic.contains(at.getTopic()))
        .map(Position::getTopic)
        .collect(Collectors.toSet());
  }
}
