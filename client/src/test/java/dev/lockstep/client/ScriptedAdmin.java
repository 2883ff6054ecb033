package dev.lockstep.client;

import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_TOPIC_EXISTS;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.CompactRequest;
import dev.lockstep.api.v1.CompactResponse;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.CreateTopicResponse;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.DeleteTopicResponse;
import dev.lockstep.api.v1.DescribeTopicRequest;
import dev.lockstep.api.v1.DescribeTopicResponse;
import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.ListTopicsResponse;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.api.v1.TrimRequest;
import dev.lockstep.api.v1.TrimResponse;
import dev.lockstep.api.v1.VerifyRequest;
import dev.lockstep.api.v1.VerifyResponse;
import dev.lockstep.wire.ApiException;
import io.grpc.stub.StreamObserver;

/** The admin calls whose retries or pages need care. */
final class ScriptedAdmin extends AdminGrpc.AdminImplBase {
  private final ScriptedNode node;
  private final ScriptedCluster cluster;

  ScriptedAdmin(ScriptedNode node) {
    this.node = node;
    this.cluster = node.cluster;
  }

  @Override
  public void createTopic(CreateTopicRequest request, StreamObserver<CreateTopicResponse> caller) {
    node.answer(
        caller,
        () -> {
          ScriptedCluster.Topic existing = cluster.topics.get(request.getName());
          if (existing != null
              && (existing.createdBy.isEmpty()
                  || !existing.createdBy.equals(request.getRequestId()))) {
            throw new ApiException(REASON_TOPIC_EXISTS, "The topic exists.");
          }
          cluster.ensureTopic(request.getName(), Math.max(1, request.getPartitions())).createdBy =
              request.getRequestId();
          perhapsLoseAnswer(() -> {});
          return CreateTopicResponse.newBuilder().setTopic(describe(request.getName())).build();
        });
  }

  /** When the answer is lost, someone else creates the topic anew before the retry. */
  @Override
  public void deleteTopic(DeleteTopicRequest request, StreamObserver<DeleteTopicResponse> caller) {
    node.answer(
        caller,
        () -> {
          cluster.topic(request.getName(), request.getTopicId());
          cluster.deleteTopic(request.getName());
          perhapsLoseAnswer(() -> cluster.ensureTopic(request.getName(), 1));
          return DeleteTopicResponse.getDefaultInstance();
        });
  }

  @Override
  public void describeTopic(
      DescribeTopicRequest request, StreamObserver<DescribeTopicResponse> caller) {
    node.answer(
        caller,
        () -> {
          var answer = DescribeTopicResponse.newBuilder().setTopic(describe(request.getName()));
          for (ModelPartition partition : cluster.topic(request.getName(), "").partitions) {
            answer.addPartitions(
                partition
                    .status
                    .setPartition(answer.getPartitionsCount())
                    .setLeader(partition.leader));
          }
          return answer.build();
        });
  }

  @Override
  public void compact(CompactRequest request, StreamObserver<CompactResponse> caller) {
    node.answer(
        caller,
        () -> {
          var partition =
              cluster.topic(request.getTopic(), "").partitions.get(request.getPartition());
          return CompactResponse.newBuilder().setTicket(++partition.lastTicket).build();
        });
  }

  /** When the answer is lost, someone else replaces the topic before the retry. */
  @Override
  public void trim(TrimRequest request, StreamObserver<TrimResponse> caller) {
    node.answer(
        caller,
        () -> {
          var topic = cluster.topic(request.getTopic(), request.getTopicId());
          var partition = topic.partitions.get(request.getPartition());
          partition.startOffset = Math.max(partition.startOffset, request.getBeforeOffset());
          perhapsLoseAnswer(
              () -> {
                cluster.deleteTopic(request.getTopic());
                cluster.ensureTopic(request.getTopic(), 1);
              });
          return TrimResponse.newBuilder().setStartOffset(partition.startOffset).build();
        });
  }

  @Override
  public void verify(VerifyRequest request, StreamObserver<VerifyResponse> caller) {
    cluster.verifications.add(
        new ScriptedCluster.Verification(node.name, ScriptedLog.ignoringCancel(caller)));
  }

  /** One topic to a page. */
  @Override
  public void listTopics(ListTopicsRequest request, StreamObserver<ListTopicsResponse> caller) {
    node.answer(
        caller,
        () -> {
          var page = ListTopicsResponse.newBuilder();
          cluster.topics.keySet().stream()
              .filter(name -> name.compareTo(request.getPageToken()) > 0)
              .findFirst()
              .ifPresent(name -> page.addTopics(describe(name)).setNextPageToken(name));
          return page.build();
        });
  }

  private void perhapsLoseAnswer(Runnable meanwhile) {
    if (cluster.adminAnswersToLose > 0) {
      cluster.adminAnswersToLose--;
      meanwhile.run();
      throw new ApiException(REASON_NODE_UNAVAILABLE, "The controller did not answer.");
    }
  }

  private Topic describe(String name) {
    ScriptedCluster.Topic topic = cluster.topic(name, "");
    return Topic.newBuilder()
        .setName(name)
        .setId(topic.id)
        .setPartitions(topic.partitions.size())
        .build();
  }
}
