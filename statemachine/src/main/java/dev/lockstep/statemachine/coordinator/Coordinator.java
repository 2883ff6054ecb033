package dev.lockstep.statemachine.coordinator;

import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.CommitOffsets;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Ending;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.RestoreOffsets;
import dev.lockstep.internal.state.Sweep;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.groups.ClassicGroupTable;
import dev.lockstep.statemachine.groups.GroupRows;
import dev.lockstep.statemachine.groups.GroupTable;
import dev.lockstep.statemachine.groups.KafkaOffsets;
import dev.lockstep.statemachine.groups.OffsetTable;
import dev.lockstep.statemachine.partition.CoordinatorHook;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.replica.Rejections;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.StorageException;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.statemachine.transactions.PartitionTransactions;
import dev.lockstep.statemachine.transactions.TransactionTable;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * The consumer groups and transactional ids whose names hash to one partition of {@link
 * Coordination#TOPIC}. All of it is in memory as well as in rows. Any thread may read, and sees
 * whole operations.
 */
public final class Coordinator implements CoordinatorHook {
  private static final Verdict DONE = Verdict.getDefaultInstance();

  /** A group and its offsets at one moment. */
  public record GroupState(
      GroupRow row, List<OffsetRow> offsets, List<ClassicMember> classicMembers) {}

  private final PartitionTransactions transactions;
  private final OffsetTable offsets;
  private final GroupTable groups;
  private final ClassicGroupTable classic;
  private final KafkaOffsets kafkaOffsets;
  private final TransactionTable transactionTable;

  /** With offsets in a transaction it is a participant, like a partition with records. */
  public Coordinator(RowCursor rows, PartitionTransactions transactions) {
    this.transactions = transactions;
    offsets = new OffsetTable(rows);
    groups = new GroupTable(rows, offsets);
    classic = new ClassicGroupTable(rows, groups);
    kafkaOffsets = new KafkaOffsets(offsets, groups, classic);
    transactionTable = new TransactionTable(rows);
  }

  /** The log must be of a partition of {@link Coordination#TOPIC}. */
  public static Coordinator of(PartitionLog log) {
    return (Coordinator) log.coordinator().orElseThrow();
  }

  public synchronized List<GroupRow> groups() {
    return groups.all();
  }

  /** An unknown group has an empty row. */
  public synchronized GroupRow rowOf(String group) {
    return groups.get(group);
  }

  public synchronized Optional<GroupState> group(String name) {
    return groups.contains(name)
        ? Optional.of(new GroupState(groups.get(name), offsets.of(name), classic.membersOf(name)))
        : Optional.empty();
  }

  /** Looks at the classic groups between two operations. The query must change nothing. */
  public synchronized <T> T readClassic(Function<ClassicGroupTable, T> query) {
    return query.apply(classic);
  }

  public synchronized List<HolderRow> holders() {
    return transactionTable.all();
  }

  /** Without those pending in transactions, and with each group's together. */
  public synchronized List<OffsetRow> committedOffsets() {
    return groups.all().stream()
        .flatMap(group -> offsets.of(group.getName()).stream())
        .filter(row -> row.getProducerId() == 0)
        .toList();
  }

  public synchronized Optional<Ending> endingOf(String transactionalId) {
    return transactionTable
        .find(transactionalId)
        .filter(HolderRow::hasEnding)
        .map(HolderRow::getEnding);
  }

  public synchronized Optional<HolderRow> holder(String transactionalId) {
    return transactionTable.find(transactionalId);
  }

  /** The transactional ids whose transaction is open, or still has markers to send. */
  public synchronized List<HolderRow> activeHolders() {
    return transactionTable.active();
  }

  /** The transactional ids whose last decision may not have reached every participant. */
  public List<String> unfinishedIds() {
    return activeHolders().stream()
        .filter(HolderRow::hasEnding)
        .map(row -> row.getCurrent().getTransactionalId())
        .toList();
  }

  /** Whether a transaction has timed out, or a transactional id has been idle for too long. */
  public synchronized boolean hasExpiredHolders(long timeMs) {
    return transactionTable.needsSweep(timeMs);
  }

  public synchronized boolean hasIdleGroups(long timeMs) {
    return groups.all().stream().anyMatch(group -> isIdle(group, timeMs));
  }

  @Override
  public synchronized Verdict apply(Coordinate operation, ApplyContext context) {
    try {
      switch (operation.getKindCase()) {
        case CLAIM -> transactionTable.claim(operation.getClaim(), context);
        case ENLIST -> {
          return Verdict.newBuilder()
              .setEnlistment(transactionTable.enlist(operation.getEnlist(), context))
              .build();
        }
        case KAFKA_CLAIM -> {
          return Verdict.newBuilder()
              .setNextEpoch(transactionTable.claimForKafka(operation.getKafkaClaim(), context))
              .build();
        }
        case KAFKA_END -> {
          return Verdict.newBuilder()
              .setNextEpoch(transactionTable.endForKafka(operation.getKafkaEnd(), context))
              .build();
        }
        case END -> transactionTable.end(operation.getEnd(), context);
        case FINISH -> transactionTable.finish(operation.getFinish(), context);
        case ATTEND ->
            changeMembers(
                operation.getAttend().getHeartbeat().getGroup(),
                () -> groups.heartbeat(operation.getAttend(), context),
                context);
        case LEAVE ->
            changeMembers(
                operation.getLeave().getGroup(),
                () -> groups.leave(operation.getLeave(), context),
                context);
        case STATIC_LEAVE -> groups.leaveStatically(operation.getStaticLeave(), context);
        case BALANCE -> groups.rebalance(operation.getBalance(), context);
        case COMMIT_OFFSETS -> {
          return commit(operation.getCommitOffsets(), context);
        }
        case RESTORE_OFFSETS -> restore(operation.getRestoreOffsets(), context);
        case CLASSIC_JOIN -> classic.join(operation.getClassicJoin(), context);
        case CLASSIC_COMPLETE_JOIN ->
            classic.completeJoin(operation.getClassicCompleteJoin(), context);
        case CLASSIC_SYNC -> classic.sync(operation.getClassicSync(), context);
        case CLASSIC_LEAVE -> classic.leave(operation.getClassicLeave().getMember(), context);
        case KAFKA_COMMIT -> {
          return commit(operation.getKafkaCommit(), context);
        }
        case DELETE_OFFSETS -> kafkaOffsets.delete(operation.getDeleteOffsets(), context);
        case NOTE_PURGES -> kafkaOffsets.notePurges(operation.getNotePurges(), context);
        case DELETE_GROUP -> delete(operation.getDeleteGroup(), context);
        case SWEEP -> sweep(operation.getSweep(), context);
        case KIND_NOT_SET ->
            throw new StorageException(
                "A command holds a coordinator's operation that this replica cannot apply. Upgrade this node.");
      }
      return DONE;
    } catch (ApiException refusal) {
      return Rejections.refuse(refusal.detail().toBuilder());
    }
  }

  @Override
  public synchronized void onTransactionEnded(Marker marker, RowBatch rows) {
    offsets.completeTransaction(marker, rows);
  }

  private void changeMembers(String group, Runnable change, ApplyContext context) {
    GroupRow before = groups.get(group);
    change.run();
    offsets.noteUnread(before, groups.get(group), context);
  }

  private Verdict commit(CommitOffsets operation, ApplyContext context) {
    CommitOffsetsRequest commit = operation.getRequest();
    offsets.checkRoom(commit);
    if (commit.getMemberId().isEmpty()) {
      checkInactive(commit.getGroup());
      groups.reset(commit.getGroup(), operation.getShapesList(), context);
    } else {
      groups.checkOwner(commit);
    }
    if (commit.hasTransaction()) {
      Optional<Verdict> refusal =
          transactions.refusal(commit.getTransaction(), operation.getEnlistment());
      if (refusal.isPresent()) {
        return refusal.get();
      }
      transactions.enter(commit.getTransaction(), operation.getEnlistment(), context.rows());
    }
    offsets.commit(commit, context);
    return DONE;
  }

  private Verdict commit(KafkaCommit commit, ApplyContext context) {
    kafkaOffsets.check(commit);
    Optional<Verdict> refusal =
        commit.hasTransaction()
            ? transactions.refusal(commit.getTransaction(), commit.getEnlistment())
            : Optional.empty();
    if (refusal.isPresent()) {
      return refusal.get();
    }
    kafkaOffsets.noteTopics(commit, context);
    if (commit.hasTransaction()) {
      transactions.enter(commit.getTransaction(), commit.getEnlistment(), context.rows());
    }
    kafkaOffsets.store(commit, context);
    return DONE;
  }

  private void restore(RestoreOffsets operation, ApplyContext context) {
    CommitOffsetsRequest restored = operation.getRequest();
    GroupRow group = groups.get(restored.getGroup());
    Set<List<Object>> committed =
        offsets.of(group.getName()).stream()
            .map(row -> partitionOf(row.getPosition()))
            .collect(Collectors.toSet());
    CommitOffsetsRequest.Builder missing = restored.toBuilder().clearOffsets();
    for (CommitOffsetsRequest.Offset offset : restored.getOffsetsList()) {
      Position position = offset.getPosition();
      if (operation.getRestoringTopicIdsList().contains(position.getTopicId())
          || !committed.contains(partitionOf(position))) {
        if (GroupRows.reads(group, position.getTopicId())
            || classic.reads(group.getName(), position.getTopic())) {
          throw new ApiException(
              Reason.REASON_GROUP_ACTIVE,
              "Group %s has members that read %s. Stop them, and run the restore again."
                  .formatted(UserText.quote(group.getName()), UserText.quote(position.getTopic())));
        }
        missing.addOffsets(offset);
      }
    }
    offsets.checkRoom(missing.build());
    groups.put(group.toBuilder(), context);
    offsets.commit(missing.build(), context);
  }

  private static List<Object> partitionOf(Position position) {
    return List.of(position.getTopicId(), position.getPartition());
  }

  private void delete(String group, ApplyContext context) {
    if (!groups.contains(group)) {
      throw unknownGroup(group);
    }
    checkInactive(group);
    offsets.of(group).forEach(row -> offsets.remove(row, context.rows()));
    groups.remove(group, context);
  }

  public static ApiException unknownGroup(String group) {
    return new ApiException(
        Reason.REASON_UNKNOWN_GROUP,
        "There is no group " + UserText.quote(group) + ". Check the name.");
  }

  private void checkInactive(String group) {
    int members = GroupRows.memberCount(groups.get(group));
    if (members > 0 || offsets.hasPending(group)) {
      throw new ApiException(
          Reason.REASON_GROUP_ACTIVE,
          members > 0
              ? "Group %s has members (%s). Stop them first; one that crashed stays until its session times out."
                  .formatted(UserText.quote(group), members)
              : "Group %s has offsets in an open transaction. Wait for it to end."
                  .formatted(UserText.quote(group)));
    }
  }

  private void sweep(Sweep sweep, ApplyContext context) {
    transactionTable.sweep(context);
    groups.sweep(sweep, context);
    for (GroupRow group : groups.all()) {
      if (isIdle(group, context.timeMs())) {
        groups.remove(group.getName(), context);
      }
    }
  }

  private boolean isIdle(GroupRow group, long timeMs) {
    return GroupRows.isIdle(group, timeMs) && offsets.of(group.getName()).isEmpty();
  }
}
