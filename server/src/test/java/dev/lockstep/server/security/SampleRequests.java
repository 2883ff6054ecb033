package dev.lockstep.server.security;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_CLUSTER;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.fetch;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import dev.lockstep.api.v1.AbortTransactionRequest;
import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.AuditGrpc;
import dev.lockstep.api.v1.BackupGrpc;
import dev.lockstep.api.v1.BeginRestoreRequest;
import dev.lockstep.api.v1.CancelMoveRequest;
import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.CollectDiagnosticsRequest;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.CompactRequest;
import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.DecommissionNodeRequest;
import dev.lockstep.api.v1.DeleteGroupRequest;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.DescribeGroupRequest;
import dev.lockstep.api.v1.DescribeTopicRequest;
import dev.lockstep.api.v1.DescribeTransactionRequest;
import dev.lockstep.api.v1.DiagnosticsGrpc;
import dev.lockstep.api.v1.EndTransactionRequest;
import dev.lockstep.api.v1.EvictNodeRequest;
import dev.lockstep.api.v1.FetchCutOffsetsRequest;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.GetRequest;
import dev.lockstep.api.v1.GetRestoreStateRequest;
import dev.lockstep.api.v1.GetRoutesRequest;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.api.v1.ListCallersRequest;
import dev.lockstep.api.v1.ListGroupsRequest;
import dev.lockstep.api.v1.ListMovesRequest;
import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.ListTransactionsRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.MovePartitionRequest;
import dev.lockstep.api.v1.OffsetKind;
import dev.lockstep.api.v1.PauseBalancingRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.api.v1.ReadAuditLogRequest;
import dev.lockstep.api.v1.RecoverRequest;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.ReleaseCutRequest;
import dev.lockstep.api.v1.RemoveCallerRequest;
import dev.lockstep.api.v1.RemoveRuleRequest;
import dev.lockstep.api.v1.RenewCutRequest;
import dev.lockstep.api.v1.RestoreBatchesRequest;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.RestoreOffsetsRequest;
import dev.lockstep.api.v1.RestoreSource;
import dev.lockstep.api.v1.RevokeTokenRequest;
import dev.lockstep.api.v1.RotateTokenRequest;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.api.v1.SetMoveThrottleRequest;
import dev.lockstep.api.v1.SetQuotaRequest;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.api.v1.TakeCutRequest;
import dev.lockstep.api.v1.Traffic;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.api.v1.TrimRequest;
import dev.lockstep.api.v1.UnpinPartitionsRequest;
import dev.lockstep.api.v1.VerifyRequest;
import io.grpc.MethodDescriptor;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * For each call, a request that would read or change something of the topics "orders" and "prices",
 * the group "billing", the transactional id "checkout" or the caller "owner".
 */
final class SampleRequests {
  private final Map<String, MessageLite> byMethod = new LinkedHashMap<>();

  /** They are in an order in which each can succeed. */
  static Map<String, MessageLite> on(String ordersId, long producerId, String tokenId) {
    var samples = new SampleRequests();
    samples.log();
    samples.coordination(ordersId, producerId);
    samples.backup();
    samples.admin();
    samples.access(tokenId);
    return samples.byMethod;
  }

  private void log() {
    ProduceRequest write = batch("orders", "intruding").build();
    add(LogGrpc.getProduceMethod(), write);
    add(
        LogGrpc.getProduceStreamMethod(),
        ProduceStreamRequest.newBuilder()
            .addItems(ProduceStreamRequest.Item.newBuilder().setRequest(write))
            .build());
    add(LogGrpc.getRegisterProducerMethod(), RegisterProducerRequest.getDefaultInstance());
    add(LogGrpc.getFetchMethod(), fetch("orders", 0, 0).build());
    add(
        LogGrpc.getConsumeMethod(),
        ConsumeRequest.newBuilder().addPositions(Position.newBuilder().setTopic("orders")).build());
    add(
        LogGrpc.getGetOffsetMethod(),
        GetOffsetRequest.newBuilder()
            .setTopic("orders")
            .setKind(OffsetKind.OFFSET_KIND_LATEST)
            .build());
    add(
        LogGrpc.getGetMethod(),
        GetRequest.newBuilder().setTopic("prices").setKey(ByteString.copyFromUtf8("tea")).build());
    add(LogGrpc.getGetRoutesMethod(), GetRoutesRequest.newBuilder().addTopics("orders").build());
  }

  private void coordination(String ordersId, long producerId) {
    var commit = CommitOffsetsRequest.newBuilder().setGroup("billing");
    commit
        .addOffsetsBuilder()
        .getPositionBuilder()
        .setTopic("orders")
        .setTopicId(ordersId)
        .setOffset(1);
    add(GroupsGrpc.getCommitOffsetsMethod(), commit.build());
    add(
        RestoreGrpc.getRestoreOffsetsMethod(),
        RestoreOffsetsRequest.newBuilder()
            .setGroup("billing")
            .addPositions(commit.getOffsets(0).getPosition())
            .build());
    add(
        GroupsGrpc.getHeartbeatMethod(),
        HeartbeatRequest.newBuilder()
            .setGroup("billing")
            .setMemberId("m")
            .setJoin(true)
            .addTopics("orders")
            .build());
    add(
        GroupsGrpc.getLeaveGroupMethod(),
        LeaveGroupRequest.newBuilder().setGroup("billing").setMemberId("m").build());
    add(
        GroupsGrpc.getFetchOffsetsMethod(),
        FetchOffsetsRequest.newBuilder().setGroup("billing").build());
    add(GroupsGrpc.getListGroupsMethod(), ListGroupsRequest.getDefaultInstance());
    add(
        GroupsGrpc.getDescribeGroupMethod(),
        DescribeGroupRequest.newBuilder().setGroup("billing").build());
    add(
        GroupsGrpc.getDeleteGroupMethod(),
        DeleteGroupRequest.newBuilder().setGroup("billing").build());
    add(
        TransactionsGrpc.getClaimTransactionalIdMethod(),
        ClaimTransactionalIdRequest.newBuilder()
            .setTransactionalId("checkout")
            .setProducerId(producerId)
            .build());
    var transaction =
        Transaction.newBuilder().setTransactionalId("checkout").setProducerId(producerId);
    add(
        TransactionsGrpc.getEndTransactionMethod(),
        EndTransactionRequest.newBuilder().setTransaction(transaction).setCommit(false).build());
    add(TransactionsGrpc.getListTransactionsMethod(), ListTransactionsRequest.getDefaultInstance());
    add(
        TransactionsGrpc.getDescribeTransactionMethod(),
        DescribeTransactionRequest.newBuilder().setTransactionalId("checkout").build());
    add(
        TransactionsGrpc.getAbortTransactionMethod(),
        AbortTransactionRequest.newBuilder().setTransaction(transaction).build());
  }

  private void backup() {
    add(BackupGrpc.getTakeCutMethod(), TakeCutRequest.newBuilder().addTopics("orders").build());
    add(
        BackupGrpc.getFetchCutOffsetsMethod(),
        FetchCutOffsetsRequest.newBuilder().setCutId("unknown").build());
    add(BackupGrpc.getRenewCutMethod(), RenewCutRequest.newBuilder().setCutId("unknown").build());
    add(
        BackupGrpc.getReleaseCutMethod(),
        ReleaseCutRequest.newBuilder().setCutId("unknown").build());
  }

  private void admin() {
    add(
        AdminGrpc.getCreateTopicMethod(),
        CreateTopicRequest.newBuilder().setName("orders.new").build());
    add(
        RestoreGrpc.getGetRestoreStateMethod(),
        GetRestoreStateRequest.newBuilder().setTopic("orders").build());
    add(
        RestoreGrpc.getRestoreBatchesMethod(),
        RestoreBatchesRequest.newBuilder()
            .setTopic("orders.empty")
            .setSource(RestoreSource.newBuilder().setId("file").setEndOffset(5))
            .setFromOffset(0)
            .setNextOffset(5)
            .build());
    add(
        RestoreGrpc.getBeginRestoreMethod(),
        BeginRestoreRequest.newBuilder()
            .setTopic(CreateTopicRequest.newBuilder().setName("orders.restored"))
            .build());
    add(
        RestoreGrpc.getSetRestoringMethod(),
        SetRestoringRequest.newBuilder().setTopic("orders").build());
    add(AdminGrpc.getListTopicsMethod(), ListTopicsRequest.getDefaultInstance());
    add(
        AdminGrpc.getDescribeTopicMethod(),
        DescribeTopicRequest.newBuilder().setName("orders").build());
    add(
        AdminGrpc.getAlterTopicMethod(),
        AlterTopicRequest.newBuilder()
            .setName("orders")
            .putSet("retention.ms", "86400000")
            .build());
    add(
        AdminGrpc.getAddPartitionsMethod(),
        AddPartitionsRequest.newBuilder().setName("orders").setPartitions(2).build());
    add(
        AdminGrpc.getTransferLeaderMethod(),
        TransferLeaderRequest.newBuilder().setTopic("orders").setTo("n1").build());
    add(AdminGrpc.getCompactMethod(), CompactRequest.newBuilder().setTopic("prices").build());
    add(
        AdminGrpc.getTrimMethod(),
        TrimRequest.newBuilder().setTopic("orders").setBeforeOffset(1).build());
    add(AdminGrpc.getVerifyMethod(), VerifyRequest.newBuilder().setTopic("orders").build());
    add(
        AdminGrpc.getDeleteTopicMethod(),
        DeleteTopicRequest.newBuilder().setName("orders").build());
    add(AdminGrpc.getDescribeClusterMethod(), DescribeClusterRequest.getDefaultInstance());
    add(
        AdminGrpc.getDecommissionNodeMethod(),
        DecommissionNodeRequest.newBuilder().setNode("n1").build());
    add(AdminGrpc.getEvictNodeMethod(), EvictNodeRequest.newBuilder().setNode("n1").build());
    add(AdminGrpc.getRecoverMethod(), RecoverRequest.getDefaultInstance());
    add(
        AdminGrpc.getMovePartitionMethod(),
        MovePartitionRequest.newBuilder().setTopic("prices").addNodes("n1").build());
    add(
        AdminGrpc.getUnpinPartitionsMethod(),
        UnpinPartitionsRequest.newBuilder().setTopic("prices").build());
    add(AdminGrpc.getListMovesMethod(), ListMovesRequest.getDefaultInstance());
    add(AdminGrpc.getCancelMoveMethod(), CancelMoveRequest.newBuilder().setTopic("prices").build());
    add(
        AdminGrpc.getSetMoveThrottleMethod(),
        SetMoveThrottleRequest.newBuilder().setBytesPerSecond(1 << 30).build());
    add(
        AdminGrpc.getPauseBalancingMethod(),
        PauseBalancingRequest.newBuilder().setDurationMs(1000).build());
  }

  private void access(String tokenId) {
    Rule everything =
        Rule.newBuilder().setRight(RIGHT_ADMIN).setKind(RESOURCE_KIND_CLUSTER).build();
    add(
        AccessGrpc.getAddRuleMethod(),
        AddRuleRequest.newBuilder().setCaller("intruder").setRule(everything).build());
    add(
        AccessGrpc.getCreateTokenMethod(),
        CreateTokenRequest.newBuilder().setCaller("owner").build());
    add(AuditGrpc.getReadAuditLogMethod(), ReadAuditLogRequest.getDefaultInstance());
    add(
        DiagnosticsGrpc.getCollectDiagnosticsMethod(),
        CollectDiagnosticsRequest.getDefaultInstance());
    add(AccessGrpc.getListCallersMethod(), ListCallersRequest.getDefaultInstance());
    add(AccessGrpc.getRotateTokenMethod(), RotateTokenRequest.newBuilder().setId(tokenId).build());
    add(
        AccessGrpc.getSetQuotaMethod(),
        SetQuotaRequest.newBuilder()
            .setCaller("owner")
            .setTraffic(Traffic.TRAFFIC_FETCH)
            .setBytesPerSecond(1 << 20)
            .build());
    add(AccessGrpc.getRevokeTokenMethod(), RevokeTokenRequest.newBuilder().setId(tokenId).build());
    add(
        AccessGrpc.getRemoveRuleMethod(),
        RemoveRuleRequest.newBuilder().setCaller("owner").setRule(everything).build());
    add(
        AccessGrpc.getRemoveCallerMethod(),
        RemoveCallerRequest.newBuilder().setCaller("owner").build());
  }

  private <Q extends MessageLite> void add(MethodDescriptor<Q, ?> method, Q request) {
    byMethod.put(method.getFullMethodName(), request);
  }
}
