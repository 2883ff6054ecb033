package dev.lockstep.statemachine.metadata;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_UNFINISHED;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.api.v1.Reason.REASON_TOPIC_EXISTS;

import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.internal.state.AddPartitions;
import dev.lockstep.internal.state.AlterTopic;
import dev.lockstep.internal.state.CallerRecord;
import dev.lockstep.internal.state.ChangeAccess;
import dev.lockstep.internal.state.ChangeMoveSettings;
import dev.lockstep.internal.state.DeleteTopic;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.IssueProducerId;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.MetadataCounters;
import dev.lockstep.internal.state.MoveSettings;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.SetKeyCheck;
import dev.lockstep.internal.state.SetStanding;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.access.AccessList;
import dev.lockstep.statemachine.access.CallerTable;
import dev.lockstep.statemachine.access.ProducerIdOwner;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.replica.Rejections;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** One replica of the metadata group. Each transition validates before it changes anything. */
public final class MetadataState extends ReplicaState {
  private static final char COUNTERS = 'c';
  private static final char MEMBER = 'm';
  private static final char TOPIC = 't';
  private static final char MOVE_SETTINGS = 'v';

  /** A lost majority may have issued ids that this replica never heard of, and they are in use. */
  private static final long PRODUCER_IDS_SKIPPED = 1L << 44;

  /** Likewise, a partition may follow a revision of its topic that only the lost majority had. */
  private static final long REVISIONS_SKIPPED = 1L << 32;

  private final SortedMap<String, Member> members = new TreeMap<>();
  private final SortedMap<String, TopicRecord> topics = new TreeMap<>();
  private final MetadataCounters.Builder counters;
  private final CallerTable callers;
  private boolean changed;
  private volatile ClusterMetadata published;
  private volatile long lastProducerId;
  private MoveSettings moveSettings;
  private volatile MoveSettings publishedMoveSettings;

  public MetadataState(Keyspace keyspace, Founding founding) {
    super(keyspace);
    founding.getMembersList().forEach(member -> members.put(MemberIds.of(member), member));
    try (RowCursor rows = keyspace.cursor()) {
      rows.forEach(MEMBER, Member.parser(), member -> members.put(MemberIds.of(member), member));
      rows.forEach(TOPIC, TopicRecord.parser(), topic -> topics.put(topic.getName(), topic));
      counters =
          keyspace
              .find(Keys.of(COUNTERS), MetadataCounters.parser())
              .orElse(MetadataCounters.getDefaultInstance())
              .toBuilder();
      callers = new CallerTable(rows, counters);
    }
    published = capture();
    lastProducerId = counters.getLastProducerId();
    moveSettings =
        keyspace
            .find(Keys.of(MOVE_SETTINGS), MoveSettings.parser())
            .orElse(MoveSettings.getDefaultInstance());
    publishedMoveSettings = moveSettings;
  }

  /** The same object until members or topics change. */
  public ClusterMetadata current() {
    return published;
  }

  public AccessList access() {
    return callers.current();
  }

  public MoveSettings moveSettings() {
    return publishedMoveSettings;
  }

  /** No higher id has been issued. */
  public long lastProducerId() {
    return lastProducerId;
  }

  @Override
  protected Verdict judge(Operation operation, Payload payload, long timeMs, RowBatch rows) {
    try {
      return switch (operation.getKindCase()) {
        case CREATE_TOPIC -> create(operation.getCreateTopic().getTopic(), rows);
        case ALTER_TOPIC -> alter(operation.getAlterTopic(), rows);
        case ADD_PARTITIONS -> grow(operation.getAddPartitions(), rows);
        case SET_KEY_CHECK -> setKeyCheck(operation.getSetKeyCheck(), rows);
        case SET_RESTORING -> setRestoring(operation.getSetRestoring(), rows);
        case DELETE_TOPIC -> delete(operation.getDeleteTopic(), rows);
        case PUT_MEMBER -> putAddresses(operation.getPutMember(), rows);
        case SET_STANDING -> setStanding(operation.getSetStanding(), rows);
        case START_MOVE ->
            put(PartitionMoves.start(topics, members, operation.getStartMove()), rows);
        case ABANDON_MOVE -> put(PartitionMoves.abandon(topics, operation.getAbandonMove()), rows);
        case END_MOVE ->
            put(PartitionMoves.end(topics, operation.getEndMove(), level(), wallTimeMs()), rows);
        case PIN -> put(PartitionMoves.pin(topics, operation.getPin()), rows);
        case UNPIN -> put(PartitionMoves.unpin(topics, operation.getUnpin()), rows);
        case CHANGE_MOVE_SETTINGS -> changeMoveSettings(operation.getChangeMoveSettings(), rows);
        case RECOVER -> recover(operation.getRecover().getLostList(), rows);
        case ISSUE_PRODUCER_ID -> issueProducerId(operation.getIssueProducerId(), rows);
        case CHANGE_ACCESS -> changeAccess(operation.getChangeAccess(), wallTimeMs(), rows);
        default -> throw unknown(operation);
      };
    } catch (ApiException refusal) {
      return Rejections.refuse(refusal.detail().toBuilder());
    }
  }

  private Verdict create(TopicRecord topic, RowBatch rows) {
    TopicRecord existing = topics.get(topic.getName());
    if (existing != null) {
      if (!topic.getRequestId().isEmpty() && topic.getRequestId().equals(existing.getRequestId())) {
        return Verdict.newBuilder().setTopic(existing).build();
      }
      throw new ApiException(
          REASON_TOPIC_EXISTS, "Topic " + UserText.quote(topic.getName()) + " already exists.");
    }
    TopicSetting.checkConsistent(topic.getSettingsMap());
    checkRoomFor(topic.getPartitionsList());
    counters.setLastTopicSerial(counters.getLastTopicSerial() + 1);
    rows.put(Keys.of(COUNTERS), counters.build());
    return put(
        topic.toBuilder()
            .setSerial(counters.getLastTopicSerial())
            .setPartitionHistoryKnown(level() >= CommandLevels.V3 && !topic.getRestoring())
            .setReplication(
                topic.getPartitionsCount() == 0 ? 0 : topic.getPartitions(0).getReplicasCount())
            .setRevision(topic.getSettingsCount() == 0 ? 0 : 1),
        rows);
  }

  private Verdict alter(AlterTopic change, RowBatch rows) {
    TopicRecord topic = ClusterMetadata.find(topics, change.getName(), "");
    TopicRecord.Builder altered = TopicSetting.altered(topic, change);
    if (level() >= CommandLevels.V3 && KeyChecks.isNeededToAlter(topic, change)) {
      checkNotRestoring(topic);
      KeyChecks.requirePassed(topic, topic.getPartitionsCount(), change.getCheckedRevision());
    }
    if (change.getReplication() > 0) {
      altered.setReplication(change.getReplication());
    }
    // A new revision would cost each partition its round of compaction.
    if (change.getReplication() == 0 || change.getSetCount() + change.getResetCount() > 0) {
      altered.setRevision(topic.getRevision() + 1).clearKeyCheckPartitions();
    }
    return put(altered, rows);
  }

  private Verdict setKeyCheck(SetKeyCheck check, RowBatch rows) {
    TopicRecord topic = ClusterMetadata.find(topics, check.getName(), check.getTopicId());
    return put(KeyChecks.set(topic, check), rows);
  }

  private Verdict setRestoring(SetRestoringRequest change, RowBatch rows) {
    TopicRecord topic = ClusterMetadata.find(topics, change.getTopic(), change.getTopicId());
    TopicRecord.Builder changed = topic.toBuilder().setRestoring(change.getRestoring());
    if (change.getRestoring()) {
      changed.clearPartitionHistoryKnown().clearKeyCheckPartitions();
    }
    return put(changed, rows);
  }

  /** The records still to be restored have fixed partitions, and no key check has seen them. */
  private static void checkNotRestoring(TopicRecord topic) {
    if (topic.getRestoring()) {
      throw new ApiException(
          REASON_RESTORE_UNFINISHED,
          "Topic %s is being restored. Change it once that has finished."
              .formatted(UserText.quote(topic.getName())));
    }
  }

  private Verdict grow(AddPartitions change, RowBatch rows) {
    TopicRecord topic = ClusterMetadata.find(topics, change.getName(), change.getTopicId());
    int wanted = change.getFirstPartition() + change.getPartitionsCount();
    if (wanted < topic.getPartitionsCount()) {
      throw new ApiException(
          REASON_INVALID_REQUEST,
          "Topic %s has %s partitions, and cannot shrink to %s."
              .formatted(UserText.quote(topic.getName()), topic.getPartitionsCount(), wanted));
    }
    // Another request may have added some of them since these were placed.
    List<Placement> added =
        change
            .getPartitionsList()
            .subList(
                topic.getPartitionsCount() - change.getFirstPartition(),
                change.getPartitionsCount());
    if (!added.isEmpty()) {
      checkNotRestoring(topic);
    }
    checkRoomFor(added);
    TopicRecord.Builder grown = topic.toBuilder().addAllPartitions(added);
    if (level() >= CommandLevels.V3 && !added.isEmpty()) {
      if (KeyChecks.isNeededToGrow(topic, wanted)) {
        KeyChecks.requirePassed(topic, wanted, change.getCheckedRevision());
      }
      grown.addEarlierPartitionCounts(topic.getPartitionsCount()).clearKeyCheckPartitions();
    }
    return put(grown, rows);
  }

  private Verdict delete(DeleteTopic change, RowBatch rows) {
    TopicRecord topic = ClusterMetadata.find(topics, change.getName(), change.getTopicId());
    topics.remove(topic.getName());
    rows.delete(Keys.of(TOPIC, topic.getName()));
    changed = true;
    return Verdict.newBuilder().setTopic(topic).build();
  }

  private Verdict changeAccess(ChangeAccess change, long timeMs, RowBatch rows) {
    CallerRecord caller = callers.change(change, timeMs, rows);
    rows.put(Keys.of(COUNTERS), counters.build());
    return Verdict.newBuilder().setCaller(caller).build();
  }

  private Verdict changeMoveSettings(ChangeMoveSettings change, RowBatch rows) {
    moveSettings = PartitionMoves.changed(moveSettings, change, wallTimeMs());
    rows.put(Keys.of(MOVE_SETTINGS), moveSettings);
    return Verdict.getDefaultInstance();
  }

  private Verdict issueProducerId(IssueProducerId issue, RowBatch rows) {
    long last = counters.getLastProducerId();
    counters.setLastProducerId(
        issue.hasOwner() ? ProducerIdOwner.idAfter(last, issue.getOwner()) : last + 1);
    rows.put(Keys.of(COUNTERS), counters.build());
    return Verdict.newBuilder().setProducerId(counters.getLastProducerId()).build();
  }

  private Verdict putAddresses(Member announced, RowBatch rows) {
    Member known = members.getOrDefault(MemberIds.of(announced), Member.getDefaultInstance());
    return put(announced.toBuilder().setStanding(known.getStanding()).build(), rows);
  }

  private Verdict setStanding(SetStanding change, RowBatch rows) {
    Member member = members.get(change.getMember());
    if (member == null || member.getStanding() != change.getExpected()) {
      throw new ApiException(REASON_INVALID_REQUEST, "The node's state has just changed. Retry.");
    }
    if (change.getStanding() == Standing.GONE
        && PartitionMoves.involve(topics.values(), change.getMember())) {
      throw new ApiException(REASON_INVALID_REQUEST, "The node still has replicas.");
    }
    return put(member.toBuilder().setStanding(change.getStanding()).build(), rows);
  }

  private Verdict recover(List<String> lost, RowBatch rows) {
    for (String id : lost) {
      put(
          members.getOrDefault(id, MemberIds.bare(id)).toBuilder()
              .setStanding(Standing.GONE)
              .build(),
          rows);
    }
    for (TopicRecord topic : List.copyOf(topics.values())) {
      TopicRecord.Builder recovered = PartitionMoves.abandonAllWith(lost, topic);
      if (level() >= CommandLevels.V3) {
        recovered.setRevision(topic.getRevision() + REVISIONS_SKIPPED).clearKeyCheckPartitions();
      }
      put(recovered, rows);
    }
    counters.setLastProducerId(counters.getLastProducerId() + PRODUCER_IDS_SKIPPED);
    rows.put(Keys.of(COUNTERS), counters.build());
    return Verdict.getDefaultInstance();
  }

  private Verdict put(Member member, RowBatch rows) {
    members.put(MemberIds.of(member), member);
    rows.put(Keys.of(MEMBER, MemberIds.of(member)), member);
    changed = true;
    return Verdict.getDefaultInstance();
  }

  private Verdict put(TopicRecord.Builder updated, RowBatch rows) {
    TopicRecord topic = updated.build();
    topics.put(topic.getName(), topic);
    rows.put(Keys.of(TOPIC, topic.getName()), topic);
    changed = true;
    return Verdict.newBuilder().setTopic(topic).build();
  }

  private void checkRoomFor(List<Placement> added) {
    int limit = ClusterMetadata.maxReplicasPerNode(level());
    Map<String, Integer> counts = ClusterMetadata.countReplicas(topics.values());
    for (Placement placement : added) {
      for (String member : placement.getReplicasList()) {
        if (counts.merge(member, 1, Integer::sum) > limit) {
          throw new ApiException(
              REASON_TOO_LARGE,
              "Node %s would hold more than %s replicas. Ask for fewer partitions, or delete topics."
                  .formatted(MemberIds.nameOf(member), limit));
        }
      }
    }
  }

  @Override
  protected void publish() {
    callers.publish();
    publishedMoveSettings = moveSettings;
    lastProducerId = counters.getLastProducerId();
    if (changed) {
      changed = false;
      published = capture();
    }
  }

  private ClusterMetadata capture() {
    SortedMap<String, Member> present =
        Maps.filterValues(members, member -> member.getStanding() != Standing.GONE);
    return new ClusterMetadata(
        ImmutableSortedMap.copyOfSorted(present),
        Sets.difference(members.keySet(), present.keySet()).immutableCopy(),
        ImmutableSortedMap.copyOfSorted(topics),
        counters.getLastTopicSerial());
  }
}
