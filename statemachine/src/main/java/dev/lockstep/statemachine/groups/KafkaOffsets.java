package dev.lockstep.statemachine.groups;

import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.DeleteOffsets;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.KafkaOffset;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.HashMap;
import java.util.Optional;
import java.util.Set;

/** The offsets of Kafka's clients. They share their rows with native groups, but have no cursor. */
public record KafkaOffsets(
    OffsetTable offsets,
    GroupTable groups,
    ClassicGroupTable classic,
    InitialShapes initialShapes) {
  /** Throws {@link ApiException} unless the commit can be stored. */
  public void check(KafkaCommit commit, ApplyContext context) {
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
        commit.getOffsetsList().stream().map(offset -> rowOf(commit, offset).build()).toList(),
        context);
  }

  /** A member of KIP-848 keeps its epoch, so a delayed commit is told by who owns the partition. */
  private static void checkNoOtherOwner(KafkaCommit commit, GroupRow group) {
    MemberRef sent = commit.getMember();
    GroupRow.Member member =
        GroupRows.member(group, sent.getMemberId())
            .filter(GroupRow.Member::hasKafkaClient)
            .orElseThrow(() -> GroupRows.expelled(group.getName(), sent.getMemberId()));
    boolean stale = sent.getGeneration() != GroupRows.epochOf(member);
    var topics = new HashMap<String, GroupRow.Topic>();
    group.getTopicsList().forEach(topic -> topics.put(topic.getShape().getId(), topic));
    for (KafkaCommit.Offset offset : commit.getOffsetsList()) {
      Position at = offset.getPosition();
      GroupRow.Topic topic =
          topics.getOrDefault(at.getTopicId(), GroupRow.Topic.getDefaultInstance());
      stale |=
          at.getPartition() < topic.getSeatsCount()
              && topic.getSeats(at.getPartition()).getOwner() != member.getNumber();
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
    boolean changed = initialShapes.note(group, commit.getShapesList(), context);
    // A large row is not rewritten for each commit, but one without members must not seem idle.
    if (GroupRows.memberCount(before) == 0 || changed) {
      groups.put(group, context);
    }
  }

  /** Kafka's commits count in the order of the log. */
  public void store(KafkaCommit commit, ApplyContext context) {
    MemberRef member = commit.getMember();
    var beginnings = new Beginnings(groups.get(member.getGroup()));
    for (KafkaCommit.Offset offset : commit.getOffsetsList()) {
      Position at = offset.getPosition();
      Optional<OffsetRow> earlier =
          offsets
              .find(keyOf(member.getGroup(), at))
              .filter(row -> row.getPosition().getTopicId().equals(at.getTopicId()));
      KafkaOffset kafka =
          MissedDeleteRule.atCommit(earlier.or(() -> beginnings.before(at)), offset, member);
      OffsetRow.Builder row =
          rowOf(commit, offset)
              .setKafka(kafka)
              .setGrant(context.index())
              .setUsedMs(context.timeMs());
      offsets.putUnlessOlder(row.build(), context.rows());
      // The transaction of a first commit may still abort.
      if (earlier.isPresent() || !commit.hasTransaction()) {
        beginnings.remove(at);
      }
    }
    beginnings.storeIfChanged(groups, context);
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
    Set<String> read = classic.topicsOf(delete.getGroup());
    var beginnings = new Beginnings(groups.get(delete.getGroup()));
    for (Position partition : delete.getPartitionsList()) {
      if (!GroupRows.reads(groups.get(delete.getGroup()), partition.getTopicId())
          && !read.contains(partition.getTopic())) {
        offsets
            .find(keyOf(delete.getGroup(), partition))
            .ifPresent(row -> offsets.remove(row, context.rows()));
        beginnings.remove(partition);
      }
    }
    beginnings.storeIfChanged(groups, context);
  }

  private static OffsetRow keyOf(String group, Position partition) {
    return OffsetRow.newBuilder().setGroup(group).setPosition(partition).build();
  }
}
