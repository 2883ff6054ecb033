package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.util.Collections;

/** The longest names and timeouts, in a transaction that stays open through the death. */
final class NameLimits implements Limit {
  private static final int REQUEST_ID = 64;
  private static final int NAME = Coordination.MAX_NAME_LENGTH;
  private static final int SESSION_MS = (int) Coordination.MAX_SESSION_TIMEOUT.toMillis();

  private final LimitCluster cluster;
  private final CreateTopicRequest creation =
      Topics.creation(Sizes.name("longest", Limits.MAX_TOPIC_NAME_LENGTH), 1, 3)
          .setRequestId(Sizes.name("request", REQUEST_ID))
          .build();
  private final HeartbeatRequest.Builder heartbeat =
      HeartbeatRequest.newBuilder()
          .setMemberId("é".repeat(NAME / 2))
          .addTopics(creation.getName())
          .setSessionTimeoutMs(SESSION_MS);
  private Transaction transaction = Transaction.getDefaultInstance();
  private Position partition = Position.getDefaultInstance();

  NameLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partition = create();
    transaction = Transactions.claim(cluster, cluster.nameAt(0, "names"));
    heartbeat.setGroup(cluster.nameAt(0, "names"));
    expectAssigned(heartbeat.clone().setJoin(true));
  }

  private Position create() {
    return Topics.partition(
        cluster.grpc.call(AdminGrpc.getCreateTopicMethod(), creation).getTopic(), 0);
  }

  private void expectAssigned(HeartbeatRequest.Builder request) {
    Checks.expectCount(
        cluster.grpc.call(GroupsGrpc.getHeartbeatMethod(), request.build()).getAssignedCount(),
        1,
        "assigned partition");
  }

  @Override
  public void write(int round) {
    cluster.topics.produce(Transactions.writeTo(partition, transaction, round - 1));
    expectAssigned(heartbeat);
  }

  @Override
  public void exceed() {
    GrpcCalls grpc = cluster.grpc;
    var create = AdminGrpc.getCreateTopicMethod();
    grpc.expectRefusal(
        create,
        creation.toBuilder().setName(creation.getName() + "x").build(),
        REASON_INVALID_REQUEST,
        Limits.MAX_TOPIC_NAME_LENGTH);
    grpc.expectRefusal(
        create,
        creation.toBuilder().setRequestId(creation.getRequestId() + "x").build(),
        REASON_TOO_LARGE,
        REQUEST_ID);
    var join = GroupsGrpc.getHeartbeatMethod();
    grpc.expectRefusal(
        join,
        heartbeat.clone().setGroup(heartbeat.getGroup() + "x").build(),
        REASON_INVALID_REQUEST,
        NAME);
    grpc.expectRefusal(
        join,
        heartbeat.clone().setMemberId(heartbeat.getMemberId() + "x").build(),
        REASON_INVALID_REQUEST,
        NAME);
    grpc.expectRefusal(
        join,
        heartbeat.clone().setSessionTimeoutMs(SESSION_MS + 1).build(),
        REASON_INVALID_REQUEST,
        SESSION_MS);
    var claim = TransactionsGrpc.getClaimTransactionalIdMethod();
    ClaimTransactionalIdRequest longest = Transactions.claimOf(transaction);
    grpc.expectRefusal(
        claim,
        longest.toBuilder().setTransactionalId(longest.getTransactionalId() + "x").build(),
        REASON_INVALID_REQUEST,
        NAME);
    grpc.expectRefusal(
        claim,
        longest.toBuilder().setTimeoutMs(longest.getTimeoutMs() + 1).build(),
        REASON_INVALID_REQUEST,
        longest.getTimeoutMs());
  }

  @Override
  public void verify() {
    Checks.expect(create().equals(partition), "a retry of the creation to give the same topic");
    expectAssigned(heartbeat);
    Transactions.commit(cluster, transaction);
    cluster.topics.expectStored(partition, 0, Collections.nCopies(ROUNDS, Sizes.recordWith(1)));
  }
}
