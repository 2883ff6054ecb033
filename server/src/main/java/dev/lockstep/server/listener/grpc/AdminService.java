package dev.lockstep.server.listener.grpc;

import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.AddPartitionsResponse;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.AlterTopicResponse;
import dev.lockstep.api.v1.CompactRequest;
import dev.lockstep.api.v1.CompactResponse;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.CreateTopicResponse;
import dev.lockstep.api.v1.DecommissionNodeRequest;
import dev.lockstep.api.v1.DecommissionNodeResponse;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.DeleteTopicResponse;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.DescribeTopicRequest;
import dev.lockstep.api.v1.DescribeTopicResponse;
import dev.lockstep.api.v1.EvictNodeRequest;
import dev.lockstep.api.v1.EvictNodeResponse;
import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.ListTopicsResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.RecoverRequest;
import dev.lockstep.api.v1.RecoverResponse;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.api.v1.TransferLeaderResponse;
import dev.lockstep.api.v1.TrimRequest;
import dev.lockstep.api.v1.TrimResponse;
import dev.lockstep.api.v1.VerifyRequest;
import dev.lockstep.api.v1.VerifyResponse;
import dev.lockstep.internal.state.AlterTopic;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Controller;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.listener.grpc.Forwarder.Call;
import dev.lockstep.server.membership.MembershipService;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.metadata.TopicSetting;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import io.grpc.MethodDescriptor;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** The {@code lockstep.v1.Admin} service. */
final class AdminService extends AdminGrpc.AdminImplBase {
  private static final Pattern TOPIC_NAME = Pattern.compile("(?!\\.\\.?$)[a-zA-Z0-9._-]+");
  private static final int MAX_REQUEST_ID_LENGTH = 64;
  private static final Duration CLAIM_WAIT = Duration.ofSeconds(1);

  private final Cluster cluster;
  private final Controller controller;
  private final Forwarder forwarder;
  private final Descriptions descriptions;
  private final Maintenance maintenance;
  private final MembershipService membershipService;

  AdminService(
      Cluster cluster,
      Forwarder forwarder,
      ReplicaVerifier verifier,
      MembershipService membershipService) {
    this.membershipService = membershipService;
    this.cluster = cluster;
    this.forwarder = forwarder;
    controller = cluster.controller();
    descriptions = new Descriptions(cluster);
    maintenance = new Maintenance(cluster.routing(), verifier);
  }

  @Override
  public void createTopic(CreateTopicRequest request, StreamObserver<CreateTopicResponse> caller) {
    change(
        AdminGrpc.getCreateTopicMethod(),
        request,
        caller,
        () -> create(controller, request, /* restoring= */ false),
        topic -> CreateTopicResponse.newBuilder().setTopic(topic).build());
  }

  static CompletableFuture<TopicRecord> create(
      Controller controller, CreateTopicRequest request, boolean restoring) {
    checkName(request.getName());
    if (request.getRequestId().length() > MAX_REQUEST_ID_LENGTH) {
      throw Errors.tooLarge(
          "The length of request_id", request.getRequestId().length(), MAX_REQUEST_ID_LENGTH);
    }
    TopicRecord draft =
        TopicRecord.newBuilder()
            .setName(request.getName())
            .putAllSettings(TopicSetting.normalize(request.getSettingsMap()))
            .setRequestId(request.getRequestId())
            .setRestoring(restoring)
            .build();
    return controller.create(
        draft,
        request.hasPartitions() ? partitionCount(request.getPartitions()) : 1,
        request.hasReplicas()
            ? OptionalInt.of(count("replicas", request.getReplicas(), Limits.MAX_REPLICAS))
            : OptionalInt.empty());
  }

  @Override
  public void alterTopic(AlterTopicRequest request, StreamObserver<AlterTopicResponse> caller) {
    if (request.hasReplicas() && !cluster.routing().allKnow(CommandLevels.V3)) {
      // Before it is forwarded: a controller of an earlier release would pass over the field.
      Replies.toWrite(caller, () -> CompletableFuture.failedFuture(replicasNeedUpgrade()));
      return;
    }
    change(
        AdminGrpc.getAlterTopicMethod(),
        request,
        caller,
        () -> alter(request),
        topic -> AlterTopicResponse.newBuilder().setTopic(topic).build());
  }

  private static ApiException replicasNeedUpgrade() {
    return new ApiException(
        Reason.REASON_UPGRADE_NEEDED,
        "A node runs a release that cannot change a topic's replicas. Upgrade or remove it: `cluster status` shows the versions.");
  }

  private CompletableFuture<TopicRecord> alter(AlterTopicRequest request) {
    checkName(request.getName());
    for (String key : request.getResetList()) {
      TopicSetting.named(key);
      if (request.containsSet(key)) {
        throw Errors.invalid(key + " cannot be both set and reset.");
      }
    }
    int replicas =
        request.hasReplicas() ? count("replicas", request.getReplicas(), Limits.MAX_REPLICAS) : 0;
    return controller.alter(
        AlterTopic.newBuilder()
            .setName(request.getName())
            .setReplication(replicas)
            .putAllSet(TopicSetting.normalize(request.getSetMap()))
            .addAllReset(request.getResetList().stream().distinct().toList())
            .build());
  }

  @Override
  public void addPartitions(
      AddPartitionsRequest request, StreamObserver<AddPartitionsResponse> caller) {
    change(
        AdminGrpc.getAddPartitionsMethod(),
        request,
        caller,
        () -> {
          checkName(request.getName());
          return controller.grow(request.getName(), partitionCount(request.getPartitions()));
        },
        topic -> AddPartitionsResponse.newBuilder().setTopic(topic).build());
  }

  @Override
  public void deleteTopic(DeleteTopicRequest request, StreamObserver<DeleteTopicResponse> caller) {
    change(
        AdminGrpc.getDeleteTopicMethod(),
        request,
        caller,
        () -> {
          checkOfUsers(request.getName());
          return controller.delete(request.getName(), request.getTopicId());
        },
        topic -> DeleteTopicResponse.getDefaultInstance());
  }

  private <Q, A> void change(
      MethodDescriptor<Q, A> method,
      Q request,
      StreamObserver<A> caller,
      Supplier<CompletableFuture<TopicRecord>> atController,
      Function<Topic, A> response) {
    Replies.toWrite(
        caller,
        () ->
            forwarder.atLeader(
                cluster.metadataCache(),
                Call.write(method, request),
                () -> atController.get().thenApply(Descriptions::summarize).thenApply(response)));
  }

  @Override
  public void transferLeader(
      TransferLeaderRequest request, StreamObserver<TransferLeaderResponse> caller) {
    var call = Call.read(AdminGrpc.getTransferLeaderMethod(), request);
    Replies.toRead(
        caller,
        () ->
            cluster
                .metadataCache()
                .lookUp(
                    metadata ->
                        new Partition(
                            metadata.topic(request.getTopic(), ""), request.getPartition()))
                .thenCompose(
                    partition -> transfer(partition, partition.memberOn(request.getTo()), call)));
  }

  private CompletableFuture<TransferLeaderResponse> transfer(
      Partition partition, String to, Call<TransferLeaderRequest, TransferLeaderResponse> call) {
    Routing routing = cluster.routing();
    var done = TransferLeaderResponse.getDefaultInstance();
    return forwarder
        .atLeader(
            partition,
            call,
            () -> routing.leading(partition).leadership().pinTo(to).thenApply(moved -> done))
        // Once it has confirmed that it leads, describing the topic shows it.
        .thenCompose(moved -> routing.changed().await(() -> leads(to, partition), CLAIM_WAIT))
        .thenCompose(claimed -> routing.readIndex(partition))
        .thenApply(
            index -> {
              if (!leads(to, partition)) {
                throw new ApiException(
                    Reason.REASON_NO_LEADER,
                    "Node %s took over %s, but lost it again at once. Retry."
                        .formatted(MemberIds.nameOf(to), partition.name()));
              }
              return done;
            });
  }

  private boolean leads(String member, Partition partition) {
    return cluster
        .routing()
        .leaderOf(partition)
        .filter(leader -> leader.member().equals(member))
        .isPresent();
  }

  @Override
  public void compact(CompactRequest request, StreamObserver<CompactResponse> caller) {
    atLeader(
        Call.write(AdminGrpc.getCompactMethod(), request),
        caller,
        metadata ->
            Maintenance.compacted(
                new Partition(metadata.topic(request.getTopic(), ""), request.getPartition()),
                "compact it"),
        maintenance::compact);
  }

  @Override
  public void trim(TrimRequest request, StreamObserver<TrimResponse> caller) {
    atLeader(
        Call.write(AdminGrpc.getTrimMethod(), request),
        caller,
        metadata ->
            Maintenance.trimmable(
                new Partition(
                    metadata.topic(request.getTopic(), request.getTopicId()),
                    request.getPartition())),
        partition -> {
          if (!request.hasBeforeOffset() || request.getBeforeOffset() < 0) {
            throw Errors.invalid("Give a before_offset that is not negative.");
          }
          return maintenance.trim(partition, request.getBeforeOffset());
        });
  }

  private <Q, A> void atLeader(
      Call<Q, A> call,
      StreamObserver<A> caller,
      Function<ClusterMetadata, Partition> lookUp,
      Function<Partition, CompletableFuture<A>> work) {
    Replies.toWrite(
        caller,
        () ->
            cluster
                .metadataCache()
                .lookUp(lookUp)
                .thenCompose(
                    partition -> forwarder.atLeader(partition, call, () -> work.apply(partition))));
  }

  @Override
  public void verify(VerifyRequest request, StreamObserver<VerifyResponse> caller) {
    Replies.toRead(
        caller,
        () ->
            cluster
                .metadataCache()
                .lookUp(m -> new Partition(m.topic(request.getTopic(), ""), request.getPartition()))
                .thenCompose(maintenance::verify));
  }

  @Override
  public void listTopics(ListTopicsRequest request, StreamObserver<ListTopicsResponse> caller) {
    Replies.toRead(
        caller, () -> descriptions.topicsAfter(request.getPageToken(), Caller.current()));
  }

  @Override
  public void describeTopic(
      DescribeTopicRequest request, StreamObserver<DescribeTopicResponse> caller) {
    Replies.toRead(caller, () -> descriptions.topic(request.getName()));
  }

  @Override
  public void describeCluster(
      DescribeClusterRequest request, StreamObserver<DescribeClusterResponse> caller) {
    Replies.toRead(caller, descriptions::wholeCluster);
  }

  @Override
  public void decommissionNode(
      DecommissionNodeRequest request, StreamObserver<DecommissionNodeResponse> caller) {
    var call = Call.write(AdminGrpc.getDecommissionNodeMethod(), request);
    Replies.toWrite(
        caller,
        () ->
            forwarder.atLeader(
                cluster.metadataCache(),
                call,
                () -> membershipService.removals().decommission(request)));
  }

  @Override
  public void evictNode(EvictNodeRequest request, StreamObserver<EvictNodeResponse> caller) {
    var call = Call.write(AdminGrpc.getEvictNodeMethod(), request);
    Replies.toWrite(
        caller,
        () ->
            forwarder.atLeader(
                cluster.metadataCache(), call, () -> membershipService.removals().evict(request)));
  }

  @Override
  public void recover(RecoverRequest request, StreamObserver<RecoverResponse> caller) {
    Replies.toWrite(caller, () -> membershipService.recovery().recover(request.getPlanId()));
  }

  /** Throws if it is the coordinators' topic. */
  static TopicRecord ofUsers(TopicRecord topic) {
    checkOfUsers(topic.getName());
    return topic;
  }

  private static void checkOfUsers(String name) {
    if (name.equals(Coordination.TOPIC)) {
      throw Errors.invalid(
          name + " is the cluster's own. It takes no records, and cannot be changed or deleted.");
    }
  }

  private static void checkName(String name) {
    checkOfUsers(name);
    if (name.length() > Limits.MAX_TOPIC_NAME_LENGTH || !TOPIC_NAME.matcher(name).matches()) {
      throw Errors.invalid(
          "%s is not a valid topic name. Use 1 to %s of a-z, A-Z, 0-9, '.', '_' and '-'."
              .formatted(UserText.quote(name), Limits.MAX_TOPIC_NAME_LENGTH));
    }
  }

  private static int partitionCount(int count) {
    return count("partitions", count, Limits.MAX_PARTITIONS_PER_TOPIC);
  }

  private static int count(String what, int count, int limit) {
    if (count < 1) {
      throw Errors.invalid("The number of " + what + " is " + count + ", but must be at least 1.");
    }
    if (count > limit) {
      throw Errors.tooLarge("The number of " + what, count, limit);
    }
    return count;
  }
}
