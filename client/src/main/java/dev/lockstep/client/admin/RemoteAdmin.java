package dev.lockstep.client.admin;

import static com.google.common.base.Preconditions.checkArgument;

import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.CompactRequest;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.DecommissionNodeRequest;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.DescribeTopicRequest;
import dev.lockstep.api.v1.EvictNodeRequest;
import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.ListTopicsResponse;
import dev.lockstep.api.v1.RecoverRequest;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.api.v1.TrimRequest;
import dev.lockstep.api.v1.VerifyRequest;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.LongCall;
import dev.lockstep.client.routing.Pages;
import dev.lockstep.client.transactions.RemoteTransactionAdmin;
import dev.lockstep.client.transactions.TransactionAdmin;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

/** Internal: get an {@link Admin} from {@code Lockstep.admin()}. */
public record RemoteAdmin(ClusterClient cluster) implements Admin {
  private static final Duration READ_HEDGE_DELAY = Duration.ofSeconds(2);

  private static final Duration RECOVERY_HEDGE_DELAY = Duration.ofMinutes(10);

  @Override
  public Topic createTopic(NewTopic topic) {
    var request =
        CreateTopicRequest.newBuilder()
            .setName(topic.name())
            .putAllSettings(topic.settings())
            .setRequestId(UUID.randomUUID().toString());
    topic.partitions().ifPresent(request::setPartitions);
    topic.replicas().ifPresent(request::setReplicas);
    return AdminResponses.topic(
        cluster.call(AdminGrpc.getCreateTopicMethod(), request.build()).getTopic());
  }

  @Override
  public List<Topic> listTopics() {
    return list(ListTopicsRequest.newBuilder()).getTopicsList().stream()
        .map(AdminResponses::topic)
        .toList();
  }

  @Override
  public List<TopicSize> listTopicSizes() {
    ListTopicsResponse.Builder all = list(ListTopicsRequest.newBuilder().setWithSizes(true));
    return all.getTopicsList().stream()
        .map(
            topic ->
                new TopicSize(
                    AdminResponses.topic(topic),
                    AdminResponses.optional(
                        all.containsBytes(topic.getName()),
                        all.getBytesOrDefault(topic.getName(), 0))))
        .toList();
  }

  private ListTopicsResponse.Builder list(ListTopicsRequest.Builder request) {
    return Pages.merge(
        ListTopicsResponse.newBuilder(),
        token -> read(AdminGrpc.getListTopicsMethod(), request.setPageToken(token).build()),
        ListTopicsResponse::getNextPageToken);
  }

  @Override
  public TopicStatus describeTopic(String name) {
    var request = DescribeTopicRequest.newBuilder().setName(name).build();
    return AdminResponses.topicStatus(read(AdminGrpc.getDescribeTopicMethod(), request));
  }

  @Override
  public Topic alterTopic(String name, Map<String, String> set, Set<String> reset) {
    return alter(name, AlterTopicRequest.newBuilder().putAllSet(set).addAllReset(reset));
  }

  @Override
  public Topic alterTopic(String name, Map<String, String> set, Set<String> reset, int replicas) {
    var request = AlterTopicRequest.newBuilder().setReplicas(replicas);
    Topic topic = alter(name, request.putAllSet(set).addAllReset(reset));
    if (topic.replicas() != replicas) {
      throw new LockstepException(
          Reason.UPGRADE_NEEDED,
          "A node runs a release that cannot change a topic's replicas. Any settings given were changed. Upgrade every node.");
    }
    return topic;
  }

  private Topic alter(String name, AlterTopicRequest.Builder request) {
    var answer = cluster.call(AdminGrpc.getAlterTopicMethod(), request.setName(name).build());
    cluster.routes().requestRefresh(name);
    return AdminResponses.topic(answer.getTopic());
  }

  @Override
  public Topic addPartitions(String name, int total) {
    var request = AddPartitionsRequest.newBuilder().setName(name).setPartitions(total).build();
    var answer = cluster.call(AdminGrpc.getAddPartitionsMethod(), request);
    // So that this client's next record already chooses among all of them.
    cluster.routes().lookUp(name, routes -> routes.partitionCount() >= total);
    return AdminResponses.topic(answer.getTopic());
  }

  @Override
  public void deleteTopic(String name) {
    String id = describeTopic(name).topic().id();
    var request = DeleteTopicRequest.newBuilder().setName(name).setTopicId(id).build();
    cluster
        .askLiveNode(AdminGrpc.getDeleteTopicMethod(), request)
        .awaitDeletion(Reason.UNKNOWN_TOPIC);
    cluster.routes().forget(name, id);
  }

  @Override
  public void transferLeader(TopicPartition partition, String node) {
    var request =
        TransferLeaderRequest.newBuilder()
            .setTopic(partition.topic())
            .setPartition(partition.partition())
            .setTo(node);
    cluster.call(AdminGrpc.getTransferLeaderMethod(), request.build());
  }

  @Override
  public CompactionTickets compact(String name) {
    Topic topic = describeTopic(name).topic();
    var tickets = new ArrayList<Long>();
    for (int partition = 0; partition < topic.partitions(); partition++) {
      var request = CompactRequest.newBuilder().setTopic(name).setPartition(partition).build();
      tickets.add(cluster.call(AdminGrpc.getCompactMethod(), request).getTicket());
    }
    return new CompactionTickets(topic, tickets);
  }

  @Override
  public TopicStatus awaitCompaction(CompactionTickets tickets, Duration timeout) {
    return new CompactionWait(this, cluster, tickets).await(timeout);
  }

  @Override
  public long trim(TopicPartition partition, long beforeOffset) {
    checkArgument(beforeOffset >= 0, "Offsets count from 0, but got %s.", beforeOffset);
    var request =
        TrimRequest.newBuilder()
            .setTopic(partition.topic())
            .setTopicId(describeTopic(partition.topic()).topic().id())
            .setPartition(partition.partition())
            .setBeforeOffset(beforeOffset);
    return cluster.call(AdminGrpc.getTrimMethod(), request.build()).getStartOffset();
  }

  @Override
  public List<ReplicaCheck> verify(TopicPartition partition) {
    var request =
        VerifyRequest.newBuilder().setTopic(partition.topic()).setPartition(partition.partition());
    return AdminResponses.checks(
        new LongCall(cluster, partition).run(AdminGrpc.getVerifyMethod(), request.build()));
  }

  @Override
  public ClusterStatus describeCluster() {
    return AdminResponses.clusterStatus(
        read(AdminGrpc.getDescribeClusterMethod(), DescribeClusterRequest.getDefaultInstance()));
  }

  @Override
  public void decommission(String node) {
    cluster.call(
        AdminGrpc.getDecommissionNodeMethod(),
        DecommissionNodeRequest.newBuilder().setNode(node).build());
  }

  @Override
  public void cancelDecommission(String node) {
    var request = DecommissionNodeRequest.newBuilder().setNode(node).setCancel(true);
    cluster.call(AdminGrpc.getDecommissionNodeMethod(), request.build());
  }

  @Override
  public Eviction planEviction(String node) {
    var request = EvictNodeRequest.newBuilder().setNode(node).setDryRun(true);
    return AdminResponses.eviction(read(AdminGrpc.getEvictNodeMethod(), request.build()));
  }

  @Override
  public Eviction evict(String node) {
    var request = EvictNodeRequest.newBuilder().setNode(node);
    return AdminResponses.eviction(cluster.call(AdminGrpc.getEvictNodeMethod(), request.build()));
  }

  @Override
  public RecoveryPlan planRecovery() {
    return AdminResponses.recoveryPlan(
        cluster.call(AdminGrpc.getRecoverMethod(), RecoverRequest.getDefaultInstance()));
  }

  @Override
  public void recover(RecoveryPlan plan) {
    checkArgument(!plan.isEmpty(), "The plan has nothing to recover.");
    var request = RecoverRequest.newBuilder().setPlanId(plan.id()).build();
    cluster.askLiveNode(AdminGrpc.getRecoverMethod(), request, RECOVERY_HEDGE_DELAY).await();
  }

  @Override
  public MoveAdmin moves() {
    return new RemoteMoveAdmin(this, cluster);
  }

  @Override
  public List<DiagnosticFile> diagnostics(String node) {
    return new DiagnosticsCall(cluster, node).run();
  }

  @Override
  public GroupAdmin groups() {
    return new RemoteGroupAdmin(cluster);
  }

  @Override
  public TransactionAdmin transactions() {
    return new RemoteTransactionAdmin(cluster);
  }

  <Q, A> A read(MethodDescriptor<Q, A> method, Q request) {
    return cluster.askLiveNode(method, request, READ_HEDGE_DELAY).await();
  }

  @Override
  public AccessAdmin access() {
    return new RemoteAccessAdmin(cluster);
  }

  @Override
  public AuditAdmin audit() {
    return new RemoteAuditAdmin(cluster);
  }
}
