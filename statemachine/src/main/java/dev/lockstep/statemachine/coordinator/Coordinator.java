package dev.lockstep.statemachine.coordinator;

import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Ending;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.groups.ClassicGroupTable;
import dev.lockstep.statemachine.groups.ClassicTransitions;
import dev.lockstep.statemachine.groups.GroupMembership;
import dev.lockstep.statemachine.groups.GroupRetention;
import dev.lockstep.statemachine.groups.GroupTable;
import dev.lockstep.statemachine.groups.InitialShapes;
import dev.lockstep.statemachine.groups.KafkaOffsets;
import dev.lockstep.statemachine.groups.MissedDeletes;
import dev.lockstep.statemachine.groups.OffsetCommits;
import dev.lockstep.statemachine.groups.OffsetTable;
import dev.lockstep.statemachine.partition.CoordinatorHook;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.replica.Rejections;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.StorageException;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.statemachine.transactions.HolderRows;
import dev.lockstep.statemachine.transactions.KafkaTransactions;
import dev.lockstep.statemachine.transactions.PartitionTransactions;
import dev.lockstep.statemachine.transactions.TransactionTable;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * The consumer groups and transactional ids whose names hash to one partition of {@link
 * Coordination#TOPIC}. All of it is in memory as well as in rows. Any thread may read, and sees
 * whole operations.
 */
public final class Coordinator implements CoordinatorHook {
  private static final Verdict DONE = Verdict.getDefaultInstance();

  /** A group and its offsets at one moment. */
  public record GroupState(
      GroupRow row, List<OffsetRow> offsets, List<ClassicMember> classicMembers) {
    /**
     * Each reading of the offsets decodes them anew. This copy has done so once, and takes more
     * heap.
     */
    public GroupState decoded() {
      return new GroupState(row, List.copyOf(offsets), classicMembers);
    }
  }

  private final OffsetTable offsets;
  private final GroupTable groups;
  private final GroupMembership membership;
  private final GroupRetention retention;
  private final ClassicGroupTable classic;
  private final ClassicTransitions classicTransitions;
  private final KafkaOffsets kafkaOffsets;
  private final OffsetCommits commits;
  private final MissedDeletes missedDeletes;
  private final HolderRows holders;
  private final TransactionTable transactionTable;
  private final KafkaTransactions kafkaTransactions;

  /** With offsets in a transaction it is a participant, like a partition with records. */
  public Coordinator(RowCursor rows, PartitionTransactions transactions) {
    offsets = new OffsetTable(rows);
    groups = new GroupTable(rows);
    var initialShapes = new InitialShapes(offsets);
    membership = new GroupMembership(groups, initialShapes);
    retention = new GroupRetention(groups, offsets);
    classic = new ClassicGroupTable(rows, groups);
    classicTransitions = new ClassicTransitions(groups, classic, initialShapes);
    kafkaOffsets = new KafkaOffsets(offsets, groups, classic, initialShapes);
    commits =
        new OffsetCommits(
            offsets, groups, membership, initialShapes, classic, kafkaOffsets, transactions);
    missedDeletes = new MissedDeletes(offsets, groups);
    holders = new HolderRows(rows);
    transactionTable = new TransactionTable(holders);
    kafkaTransactions = new KafkaTransactions(holders, transactionTable);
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
    return holders.all().stream().map(holders::whole).toList();
  }

  /** Without those pending in transactions, and with each group's together. */
  public synchronized List<OffsetRow> committedOffsets(Predicate<String> wantsTopicId) {
    return offsets.committedBy(groups.all().stream().map(GroupRow::getName).toList(), wantsTopicId);
  }

  /** Of the topics in which any group has an offset, committed or pending. */
  public synchronized Set<String> topicIdsOfOffsets() {
    return offsets.topicIds();
  }

  /** See {@link MissedDeletes#isWatchedAt}. */
  public synchronized boolean isWatchedAt(String group, Position at) {
    return missedDeletes.isWatchedAt(group, at);
  }

  public synchronized Optional<Ending> endingOf(String transactionalId) {
    return holders.find(transactionalId).filter(HolderRow::hasEnding).map(HolderRow::getEnding);
  }

  public synchronized Optional<HolderRow> holder(String transactionalId) {
    return holders.find(transactionalId).map(holders::whole);
  }

  /** The transactional ids whose transaction is open, or still has markers to send. */
  public synchronized List<HolderRow> activeHolders() {
    return holders.all().stream()
        .filter(row -> HolderRows.isOpen(row) || row.hasEnding())
        .map(holders::whole)
        .toList();
  }

  /** The transactional ids whose last decision may not have reached every participant. */
  public synchronized List<String> unfinishedIds() {
    return holders.all().stream()
        .filter(HolderRow::hasEnding)
        .map(row -> row.getCurrent().getTransactionalId())
        .toList();
  }

  /** Whether a transaction has timed out, or a transactional id has been idle for too long. */
  public synchronized boolean hasExpiredHolders(long timeMs) {
    return transactionTable.needsSweep(timeMs);
  }

  public synchronized boolean hasIdleGroups(long timeMs) {
    return retention.hasIdleGroups(timeMs);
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
              .setNextEpoch(kafkaTransactions.claim(operation.getKafkaClaim(), context))
              .build();
        }
        case KAFKA_END -> {
          return Verdict.newBuilder()
              .setNextEpoch(kafkaTransactions.end(operation.getKafkaEnd(), context))
              .build();
        }
        case END -> transactionTable.end(operation.getEnd(), context);
        case FINISH -> transactionTable.finish(operation.getFinish(), context);
        case ATTEND ->
            changeMembers(
                operation.getAttend().getHeartbeat().getGroup(),
                () -> membership.heartbeat(operation.getAttend(), context),
                context);
        case LEAVE ->
            changeMembers(
                operation.getLeave().getGroup(),
                () -> membership.leave(operation.getLeave(), context),
                context);
        case STATIC_LEAVE -> membership.leaveStatically(operation.getStaticLeave(), context);
        case CHANGE_MEMBERS -> membership.change(operation.getChangeMembers(), context);
        case BALANCE -> membership.rebalance(operation.getBalance(), context);
        case COMMIT_OFFSETS -> {
          return commits.commit(operation.getCommitOffsets(), context);
        }
        case RESTORE_OFFSETS -> commits.restore(operation.getRestoreOffsets(), context);
        case CLASSIC_JOIN -> classicTransitions.join(operation.getClassicJoin(), context);
        case CLASSIC_COMPLETE_JOIN ->
            classicTransitions.completeJoin(operation.getClassicCompleteJoin(), context);
        case CLASSIC_SYNC -> classicTransitions.sync(operation.getClassicSync(), context);
        case CLASSIC_LEAVE ->
            classicTransitions.leave(operation.getClassicLeave().getMember(), context);
        case KAFKA_COMMIT -> {
          return commits.commit(operation.getKafkaCommit(), context);
        }
        case DELETE_OFFSETS -> kafkaOffsets.delete(operation.getDeleteOffsets(), context);
        case NOTE_PURGES -> missedDeletes.note(operation.getNotePurges(), context);
        case DELETE_GROUP -> commits.delete(operation.getDeleteGroup(), context);
        case SWEEP -> {
          transactionTable.sweep(context);
          retention.sweep(operation.getSweep(), context);
        }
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
}
