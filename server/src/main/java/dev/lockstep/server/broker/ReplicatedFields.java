package dev.lockstep.server.broker;

import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.RestoreSource;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.api.v1.Transaction;

/**
 * Copies the API's messages that enter the Raft log, field by field. A field that is unknown, or is
 * added to the API later, stays out: replicas of two releases would not apply it alike.
 */
final class ReplicatedFields {
  private ReplicatedFields() {}

  static HeartbeatRequest.Builder of(HeartbeatRequest request) {
    return HeartbeatRequest.newBuilder()
        .setGroup(request.getGroup())
        .setMemberId(request.getMemberId())
        .setMemberName(request.getMemberName())
        .setJoin(request.getJoin())
        .addAllTopics(request.getTopicsList())
        .setSessionTimeoutMs(request.getSessionTimeoutMs())
        .addAllReleased(request.getReleasedList().stream().map(ReplicatedFields::of).toList());
  }

  private static Grant of(Grant grant) {
    return Grant.newBuilder()
        .setTopic(grant.getTopic())
        .setTopicId(grant.getTopicId())
        .setPartition(grant.getPartition())
        .setNumber(grant.getNumber())
        .build();
  }

  static LeaveGroupRequest of(LeaveGroupRequest request) {
    return LeaveGroupRequest.newBuilder()
        .setGroup(request.getGroup())
        .setMemberId(request.getMemberId())
        .build();
  }

  static CommitOffsetsRequest of(CommitOffsetsRequest request) {
    CommitOffsetsRequest.Builder copy =
        CommitOffsetsRequest.newBuilder()
            .setGroup(request.getGroup())
            .setMemberId(request.getMemberId())
            .setSequence(request.getSequence());
    for (CommitOffsetsRequest.Offset offset : request.getOffsetsList()) {
      copy.addOffsetsBuilder().setPosition(of(offset.getPosition())).setGrant(offset.getGrant());
    }
    if (request.hasTransaction()) {
      copy.setTransaction(of(request.getTransaction()));
    }
    return copy.build();
  }

  /** It must have an offset. */
  static Position of(Position position) {
    Position.Builder copy =
        Position.newBuilder()
            .setTopic(position.getTopic())
            .setTopicId(position.getTopicId())
            .setPartition(position.getPartition())
            .setOffset(position.getOffset());
    if (position.hasCursor()) {
      copy.getCursorBuilder()
          .setCleanedOffset(position.getCursor().getCleanedOffset())
          .setRecoveries(position.getCursor().getRecoveries());
    }
    return copy.build();
  }

  static ClaimTransactionalIdRequest.Builder of(ClaimTransactionalIdRequest request) {
    return ClaimTransactionalIdRequest.newBuilder()
        .setTransactionalId(request.getTransactionalId())
        .setProducerId(request.getProducerId())
        .setTimeoutMs(request.getTimeoutMs())
        .setReplacesProducerId(request.getReplacesProducerId());
  }

  static Transaction of(Transaction transaction) {
    return Transaction.newBuilder()
        .setTransactionalId(transaction.getTransactionalId())
        .setProducerId(transaction.getProducerId())
        .setEpoch(transaction.getEpoch())
        .build();
  }

  static ProducerSequence of(ProducerSequence producer) {
    return ProducerSequence.newBuilder()
        .setProducerId(producer.getProducerId())
        .setEpoch(producer.getEpoch())
        .setSequence(producer.getSequence())
        .build();
  }

  static Condition of(Condition condition) {
    Condition.Builder copy = Condition.newBuilder();
    return switch (condition.getKindCase()) {
      case END_OFFSET -> copy.setEndOffset(condition.getEndOffset()).build();
      case KEY_OFFSET -> copy.setKeyOffset(condition.getKeyOffset()).build();
      case KEY_ABSENT -> copy.setKeyAbsent(condition.getKeyAbsent()).build();
      case KIND_NOT_SET -> copy.build();
    };
  }

  static SetRestoringRequest of(SetRestoringRequest request) {
    return SetRestoringRequest.newBuilder()
        .setTopic(request.getTopic())
        .setTopicId(request.getTopicId())
        .setRestoring(request.getRestoring())
        .build();
  }

  static RestoreSource of(RestoreSource source) {
    return RestoreSource.newBuilder()
        .setId(source.getId())
        .setStartOffset(source.getStartOffset())
        .setEndOffset(source.getEndOffset())
        .build();
  }
}
