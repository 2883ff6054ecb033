package dev.lockstep.statemachine.groups;

import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.DeleteOffsets;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.internal.state.NotePurges;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;

/** The offsets of Kafka's clients. They share their rows with native groups, but have no cursor. */
public record KafkaOffsets(OffsetTable offsets, GroupTable groups, ClassicGroupTable classic) {
  /** Throws {@link ApiException} unless the commit can be stored. */
  public void check(KafkaCommit commit) {
    MemberRef member = commit.getMember();
    GroupRow group = groups.get(member.getGroup());
    // A consumer that assigns itself partitions still sends any instance id or member id that it
    // has.
    boolean fromOutside =
        member.getGeneration() < 0
            && (GroupRows.memberCount(group) == 0
                || (member.getMemberId().isEmpty() && member.getInstanceId().isEmpty()));
    if (fromOutside) {
      // A producer that does not know its consumer's generation may still commit in a transaction.
      boolean ofKafka = group.getMembersCount() == 0 || group.getMembers(0).hasKafkaClient();
      if (GroupRows.memberCount(group) > 0 && !(commit.hasTransaction() && ofKafka)) {
        throw GroupRows.expelled(group.getName(), "");
      }
    } else if (group.getMembersCount() > 0) {
      checkNoOtherOwner(commit, group);
    } else {
      classic.checkMayCommit(member, commit.hasTransaction());
    }
    offsets.checkRoom(
        group.getName(),
        commit.getOffsetsList().stream().map(offset -> rowOf(commit, offset).build()));
  }

  /** A member of KIP-848 keeps its epoch, so a delayed commit is told by who owns the partition. */
  private static void checkNoOtherOwner(KafkaCommit commit, GroupRow group) {
    MemberRef sent = commit.getMember();
    GroupRow.Member member =
        GroupRows.member(group, sent.getMemberId())
            .filter(GroupRow.Member::hasKafkaClient)
            .orElseThrow(() -> GroupRows.expelled(group.getName(), sent.getMemberId()));
    boolean stale = sent.getGeneration() != GroupRows.epochOf(member);
    for (KafkaCommit.Offset offset : commit.getOffsetsList()) {
      Position at = offset.getPosition();
      for (GroupRow.Topic topic : group.getTopicsList()) {
        stale |=
            topic.getShape().getId().equals(at.getTopicId())
                && at.getPartition() < topic.getSeatsCount()
                && topic.getSeats(at.getPartition()).getOwner() != member.getNumber();
      }
    }
    if (stale) {
      throw new ApiException(
          Reason.REASON_NOT_OWNER,
          "Member %s has another epoch, or does not own every partition. No offset was committed."
              .formatted(UserText.quote(member.getId())));
    }
  }

  /**
   * Creates the group if necessary. Call it before {@link #store}, and before anything that cannot
   * be undone.
   */
  public void noteTopics(KafkaCommit commit, ApplyContext context) {
    GroupRow before = groups.get(commit.getMember().getGroup());
    GroupRow.Builder group = before.toBuilder();
    groups.noteInitialShapes(group, commit.getShapesList(), context);
    // A large row is not rewritten for each commit, but one without members must not seem idle.
    if (GroupRows.memberCount(before) == 0
        || !group.getInitialShapesList().equals(before.getInitialShapesList())) {
      groups.put(group, context);
    }
  }

  /** Kafka's commits count in the order of the log. */
  public void store(KafkaCommit commit, ApplyContext context) {
    for (KafkaCommit.Offset offset : commit.getOffsetsList()) {
      OffsetRow.Builder row =
          rowOf(commit, offset).setGrant(context.index()).setUsedMs(context.timeMs());
      Position at = offset.getPosition();
      offsets
          .find(row.clone().clearProducerId().build())
          .filter(
              earlier ->
                  earlier.getKafka().hasPurgedEnd()
                      && earlier.getPosition().getTopicId().equals(at.getTopicId())
                      && earlier.getPosition().getOffset() <= at.getOffset())
          .map(OffsetRow::getKafka)
          .ifPresent(
              earlier ->
                  row.getKafkaBuilder()
                      .setPurgedEnd(earlier.getPurgedEnd())
                      .setMissedDelete(earlier.getMissedDelete()));
      offsets.putUnlessOlder(row.build(), context.rows());
    }
  }

  private static OffsetRow.Builder rowOf(KafkaCommit commit, KafkaCommit.Offset offset) {
    return OffsetRow.newBuilder()
        .setGroup(commit.getMember().getGroup())
        .setPosition(offset.getPosition())
        .setKafka(offset.getKafka())
        .setProducerId(commit.getTransaction().getProducerId());
  }

  /**
   * Those of topics that a member reads stay, and the caller tells which they are from the state.
   */
  public void delete(DeleteOffsets delete, ApplyContext context) {
    for (Position partition : delete.getPartitionsList()) {
      if (!GroupRows.reads(groups.get(delete.getGroup()), partition.getTopicId())
          && !classic.reads(delete.getGroup(), partition.getTopic())) {
        offsets
            .find(keyOf(delete.getGroup(), partition))
            .ifPresent(row -> offsets.remove(row, context.rows()));
      }
    }
  }

  public void notePurges(NotePurges note, ApplyContext context) {
    for (Position seen : note.getPositionsList()) {
      offsets
          .find(keyOf(note.getGroup(), seen))
          .filter(row -> row.getPosition().getOffset() >= seen.getOffset() && isNews(row, seen))
          .ifPresent(row -> offsets.putUnlessOlder(noted(row, seen), context.rows()));
    }
  }

  /** Whether {@link #notePurges} would change the row. */
  public static boolean isNews(OffsetRow row, Position seen) {
    return row.hasKafka() && !noted(row, seen).equals(row);
  }

  /** At offset 0 it has read nothing that a tombstone could supersede. */
  private static OffsetRow noted(OffsetRow row, Position seen) {
    long purgedEnd = seen.getCursor().getCleanedOffset();
    OffsetRow.Builder noted = row.toBuilder();
    if (!row.getKafka().hasPurgedEnd() || seen.getOffset() == 0) {
      noted.getKafkaBuilder().setPurgedEnd(purgedEnd);
    } else if (purgedEnd > Math.max(seen.getOffset(), row.getKafka().getPurgedEnd())) {
      noted.getKafkaBuilder().setMissedDelete(true);
    }
    return noted.build();
  }

  private static OffsetRow keyOf(String group, Position partition) {
    return OffsetRow.newBuilder().setGroup(group).setPosition(partition).build();
  }
}
