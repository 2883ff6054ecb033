package dev.lockstep.statemachine.groups;

import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.CommitOffsets;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.KafkaOffset;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.RestoreOffsets;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.statemachine.transactions.PartitionTransactions;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Commits, restores and deletes a group's offsets. Refusals are {@link ApiException}s, or verdicts
 * of the transaction in which a commit takes part.
 */
public record OffsetCommits(
    OffsetTable offsets,
    GroupTable groups,
    GroupMembership membership,
    InitialShapes initialShapes,
    ClassicGroupTable classic,
    KafkaOffsets kafkaOffsets,
    PartitionTransactions transactions) {
  private static final Verdict DONE = Verdict.getDefaultInstance();

  public Verdict commit(CommitOffsets operation, ApplyContext context) {
    CommitOffsetsRequest commit = operation.getRequest();
    List<OffsetRow> rows =
        commit.getOffsetsList().stream().map(offset -> rowOf(commit, offset).build()).toList();
    offsets.checkRoom(commit.getGroup(), rows, context);
    if (commit.getMemberId().isEmpty()) {
      checkInactive(commit.getGroup());
      GroupRow.Builder group = groups.get(commit.getGroup()).toBuilder();
      initialShapes.note(group, operation.getShapesList(), context);
      groups.put(group, context);
    } else {
      membership.checkOwner(commit);
    }
    if (commit.hasTransaction()) {
      Optional<Verdict> refusal =
          transactions.refusal(commit.getTransaction(), operation.getEnlistment());
      if (refusal.isPresent()) {
        return refusal.get();
      }
      transactions.enter(commit.getTransaction(), operation.getEnlistment(), context.rows());
    }
    store(commit, rows, context);
    return DONE;
  }

  public Verdict commit(KafkaCommit commit, ApplyContext context) {
    kafkaOffsets.check(commit, context);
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

  public void restore(RestoreOffsets operation, ApplyContext context) {
    CommitOffsetsRequest restored = operation.getRequest();
    GroupRow group = groups.get(restored.getGroup());
    Set<String> readByClassic = classic.topicsOf(group.getName());
    var missing = new ArrayList<OffsetRow>();
    for (int index = 0; index < restored.getOffsetsCount(); index++) {
      CommitOffsetsRequest.Offset offset = restored.getOffsets(index);
      Position position = offset.getPosition();
      if (operation.getRestoringTopicIdsList().contains(position.getTopicId())
          || offsets.in(group.getName(), position).isEmpty()) {
        if (GroupRows.reads(group, position.getTopicId())
            || readByClassic.contains(position.getTopic())) {
          throw new ApiException(
              Reason.REASON_GROUP_ACTIVE,
              "Group %s has members that read %s. Stop them, and run the restore again."
                  .formatted(UserText.quote(group.getName()), UserText.quote(position.getTopic())));
        }
        OffsetRow.Builder row = rowOf(restored, offset);
        if (index < operation.getKafkaCount()
            && !operation.getKafka(index).equals(KafkaOffset.getDefaultInstance())) {
          row.setKafka(operation.getKafka(index));
        }
        missing.add(row.build());
      }
    }
    offsets.checkRoom(group.getName(), missing, context);
    groups.put(group.toBuilder(), context);
    store(restored, missing, context);
  }

  public void delete(String group, ApplyContext context) {
    if (!groups.contains(group)) {
      throw GroupRows.unknownGroup(group);
    }
    checkInactive(group);
    offsets.of(group).forEach(row -> offsets.remove(row, context.rows()));
    groups.remove(group, context);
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

  private void store(CommitOffsetsRequest commit, List<OffsetRow> rows, ApplyContext context) {
    for (OffsetRow row : rows) {
      OffsetRow.Builder stamped = row.toBuilder().setUsedMs(context.timeMs());
      if (commit.getMemberId().isEmpty()) {
        // Later than any grant so far, and no later than the next.
        stamped.setGrant(context.index()).clearSequence();
      }
      offsets.putUnlessOlder(stamped.build(), context.rows());
    }
  }

  private static OffsetRow.Builder rowOf(
      CommitOffsetsRequest commit, CommitOffsetsRequest.Offset offset) {
    return OffsetRow.newBuilder()
        .setGroup(commit.getGroup())
        .setPosition(offset.getPosition())
        .setGrant(offset.getGrant())
        .setSequence(commit.getSequence())
        .setProducerId(commit.getTransaction().getProducerId());
  }
}
