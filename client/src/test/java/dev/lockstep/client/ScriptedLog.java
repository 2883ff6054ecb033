package dev.lockstep.client;

import static dev.lockstep.api.v1.Reason.REASON_NO_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_TOPIC;

import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.GetOffsetResponse;
import dev.lockstep.api.v1.GetRequest;
import dev.lockstep.api.v1.GetResponse;
import dev.lockstep.api.v1.GetRoutesRequest;
import dev.lockstep.api.v1.GetRoutesResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.PartitionRoute;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.api.v1.ProduceStreamResponse;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.RegisterProducerResponse;
import dev.lockstep.api.v1.TopicRoute;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.KeyPartitioner;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.util.List;

/** The calls of the log service that the client uses. */
final class ScriptedLog extends LogGrpc.LogImplBase {
  private final ScriptedNode node;
  private final ScriptedCluster cluster;

  ScriptedLog(ScriptedNode node) {
    this.node = node;
    this.cluster = node.cluster;
  }

  @Override
  public StreamObserver<ProduceStreamRequest> produceStream(
      StreamObserver<ProduceStreamResponse> caller) {
    return new ScriptedWriter(node, ignoringCancel(caller));
  }

  @Override
  public void produce(ProduceRequest request, StreamObserver<ProduceResponse> caller) {
    ScriptedWriter.takeOne(node, request, ignoringCancel(caller));
  }

  /** With a handler, answering a caller that has gone is no error. */
  static <A> StreamObserver<A> ignoringCancel(StreamObserver<A> caller) {
    ((ServerCallStreamObserver<A>) caller).setOnCancelHandler(() -> {});
    return caller;
  }

  @Override
  public void get(GetRequest request, StreamObserver<GetResponse> caller) {
    node.answer(
        caller,
        () -> {
          List<ModelPartition> all = cluster.topic(request.getTopic(), "").partitions;
          int partition =
              request.hasPartition()
                  ? request.getPartition()
                  : KeyPartitioner.partitionOf(request.getKey().asReadOnlyByteBuffer(), all.size());
          var answer = GetResponse.newBuilder().setPartition(partition);
          all.get(partition).latest(request.getKey()).ifPresent(answer::setRecord);
          return answer.build();
        });
  }

  @Override
  public void consume(ConsumeRequest request, StreamObserver<ConsumeResponse> caller) {
    synchronized (cluster) {
      node.readers.add(
          new ScriptedReader(node, request, (ServerCallStreamObserver<ConsumeResponse>) caller));
    }
  }

  @Override
  public void registerProducer(
      RegisterProducerRequest request, StreamObserver<RegisterProducerResponse> caller) {
    node.answer(
        caller,
        () ->
            RegisterProducerResponse.newBuilder().setProducerId(++cluster.lastProducerId).build());
  }

  @Override
  public void getOffset(GetOffsetRequest request, StreamObserver<GetOffsetResponse> caller) {
    node.answer(caller, () -> GetOffsetResponse.newBuilder().setOffset(find(request)).build());
  }

  private long find(GetOffsetRequest request) {
    ModelPartition partition =
        cluster
            .topic(request.getTopic(), request.getTopicId())
            .partitions
            .get(request.getPartition());
    return switch (request.getKind()) {
      case OFFSET_KIND_EARLIEST -> partition.startOffset;
      case OFFSET_KIND_TIME ->
          partition.records().stream()
              .takeWhile(record -> record.getTimestampMs() < request.getTimestampMs())
              .count();
      default -> partition.endOffset();
    };
  }

  @Override
  public void getRoutes(GetRoutesRequest request, StreamObserver<GetRoutesResponse> caller) {
    node.answer(
        caller,
        () ->
            GetRoutesResponse.newBuilder()
                .addAllNodes(cluster.nodes.stream().map(ScriptedNode::address).toList())
                .addAllTopics(request.getTopicsList().stream().map(this::routeOf).toList())
                .build());
  }

  private TopicRoute routeOf(String name) {
    var route = TopicRoute.newBuilder().setTopic(name);
    if (node.unsure) {
      node.unsureAnswers.incrementAndGet();
      return route.setError(ApiException.describe(REASON_NO_LEADER, "Cannot tell.")).build();
    }
    ScriptedCluster.Topic topic = cluster.topics.get(name);
    if (topic == null) {
      return route.setError(ApiException.describe(REASON_UNKNOWN_TOPIC, "No such topic.")).build();
    }
    for (ModelPartition partition : topic.partitions) {
      route.addPartitions(
          PartitionRoute.newBuilder()
              .setLeader(partition.leader)
              .setTerm(partition.term)
              .addAllReplicas(cluster.replicas));
    }
    return route.setTopicId(topic.id).setMaxMessageBytes(topic.maxMessageBytes).build();
  }
}
