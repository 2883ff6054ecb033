package dev.lockstep.lab.driver.lockstep;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.DescribeTopicRequest;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.OffsetKind;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.ReplicaCheck;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.api.v1.VerifyRequest;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Plain gRPC calls to one node, with no retry between the lab and what the node says. */
public record Endpoint(String node, ManagedChannel channel, Duration timeout)
    implements AutoCloseable {
  public static Endpoint open(String node, String address, Duration timeout) {
    var builder = Grpc.newChannelBuilder(address, InsecureChannelCredentials.create());
    return new Endpoint(node, builder.proxyDetector(any -> null).disableRetry().build(), timeout);
  }

  /** Returns false if the call is refused for that reason, and throws if it fails otherwise. */
  public boolean succeedsUnless(Reason reason, Function<Endpoint, ?> call) {
    try {
      var unused = call.apply(this);
      return true;
    } catch (StatusRuntimeException e) {
      if (GrpcErrors.detailOf(e).filter(why -> why.getReason() == reason).isEmpty()) {
        throw e;
      }
      return false;
    }
  }

  public LogGrpc.LogBlockingStub log() {
    return LogGrpc.newBlockingStub(channel).withDeadlineAfter(timeout);
  }

  public AdminGrpc.AdminBlockingStub admin() {
    return AdminGrpc.newBlockingStub(channel).withDeadlineAfter(timeout);
  }

  public TransactionsGrpc.TransactionsBlockingStub transactions() {
    return TransactionsGrpc.newBlockingStub(channel).withDeadlineAfter(timeout);
  }

  public DescribeClusterResponse describeCluster() {
    return admin().describeCluster(DescribeClusterRequest.getDefaultInstance());
  }

  public boolean hasMember(String name) {
    return describeCluster().getNodesList().stream().anyMatch(n -> n.getName().equals(name));
  }

  /** For a wait to take as "not yet", like a call that has failed. */
  public static StatusRuntimeException unavailable(@Nullable String why) {
    return Status.UNAVAILABLE.withDescription(why).asRuntimeException();
  }

  public List<PartitionStatus> describe(String topic) {
    return admin()
        .describeTopic(DescribeTopicRequest.newBuilder().setName(topic).build())
        .getPartitionsList();
  }

  public List<ReplicaCheck> verify(TopicPartition partition) {
    var request =
        VerifyRequest.newBuilder().setTopic(partition.topic()).setPartition(partition.partition());
    return admin().verify(request.build()).getReplicasList();
  }

  /** The end, or for a reader of committed records the last stable offset. */
  public long latestOffset(TopicPartition partition, Isolation isolation) {
    return log()
        .getOffset(
            GetOffsetRequest.newBuilder()
                .setTopic(partition.topic())
                .setPartition(partition.partition())
                .setKind(OffsetKind.OFFSET_KIND_LATEST)
                .setIsolation(isolation)
                .build())
        .getOffset();
  }

  /** The committed records of this node's own replica, at least up to the offset. */
  public List<Record> read(TopicPartition partition, long end) {
    var records = new ArrayList<Record>();
    FetchRequest.Builder request = FetchRequest.newBuilder().setReplica(node).setMaxWaitMs(1000);
    request
        .getPositionBuilder()
        .setTopic(partition.topic())
        .setPartition(partition.partition())
        .setOffset(0);
    while (request.getPosition().getOffset() < end) {
      FetchResponse page = log().fetch(request.build());
      if (page.getNextOffset() <= request.getPosition().getOffset()) {
        throw unavailable(
            "%s serves %s only up to offset %s of %s"
                .formatted(node, partition, page.getNextOffset(), end));
      }
      records.addAll(page.getRecordsList());
      request.getPositionBuilder().setOffset(page.getNextOffset());
    }
    return records;
  }

  @Override
  public void close() {
    channel.shutdownNow();
  }
}
