package dev.lockstep.lab.explore.cluster;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.kafka.KafkaBroker;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.history.ReadRecord;
import io.grpc.StatusRuntimeException;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.apache.kafka.common.requests.ListOffsetsRequest;
import org.jspecify.annotations.Nullable;

/**
 * Requests in Kafka's protocol to one node. A client would cost more to start than a schedule
 * takes. A call that gets no answer fails as one of an {@link Endpoint} does, so waits take it as
 * "not yet".
 */
public record KafkaEndpoint(KafkaBroker broker) {
  /** The last in which a topic goes by name, and the first in which a write joins a transaction. */
  private static final int PRODUCE_VERSION = 12;

  private static final int LIST_OFFSETS_VERSION = 7;
  private static final int FIND_COORDINATOR_VERSION = 3;

  public <R> R call(ApiMessage request, int version, Class<R> answer) {
    try {
      return broker.call(request, version, answer);
    } catch (UncheckedIOException e) {
      throw unavailable(e);
    }
  }

  /**
   * Any error counts as "not yet": a node that is crashing may give one that clients do not retry.
   */
  public void check(short errorCode) {
    if (errorCode != Errors.NONE.code()) {
      throw unavailable(Errors.forCode(errorCode));
    }
  }

  public PartitionProduceResponse produce(
      TopicPartition to, MemoryRecords batch, @Nullable String transactionalId) {
    var request =
        new ProduceRequestData()
            .setAcks((short) -1)
            .setTransactionalId(transactionalId)
            .setTimeoutMs((int) broker.timeout().toMillis());
    var data = new PartitionProduceData().setIndex(to.partition()).setRecords(batch);
    request
        .topicData()
        .add(new TopicProduceData().setName(to.topic()).setPartitionData(List.of(data)));
    return call(request, PRODUCE_VERSION, ProduceResponseData.class)
        .responses()
        .iterator()
        .next()
        .partitionResponses()
        .get(0);
  }

  public long endOffset(TopicPartition of) {
    var partition =
        new ListOffsetsPartition()
            .setPartitionIndex(of.partition())
            .setTimestamp(ListOffsetsRequest.LATEST_TIMESTAMP);
    var request =
        new ListOffsetsRequestData()
            .setReplicaId(ListOffsetsRequest.CONSUMER_REPLICA_ID)
            .setTopics(
                List.of(
                    new ListOffsetsTopic().setName(of.topic()).setPartitions(List.of(partition))));
    var answer =
        call(request, LIST_OFFSETS_VERSION, ListOffsetsResponseData.class)
            .topics()
            .get(0)
            .partitions()
            .get(0);
    check(answer.errorCode());
    return answer.offset();
  }

  /** The node must lead the partition. */
  public List<ReadRecord> read(TopicPartition partition) {
    try {
      return broker.read(partition);
    } catch (UncheckedIOException | ApiException e) {
      throw unavailable(e);
    }
  }

  /** Returns the coordinator's Kafka node id. The first such request creates the coordinators. */
  public int findCoordinator(CoordinatorType type, String name) {
    var request = new FindCoordinatorRequestData().setKeyType(type.id()).setKey(name);
    var answer = call(request, FIND_COORDINATOR_VERSION, FindCoordinatorResponseData.class);
    check(answer.errorCode());
    return answer.nodeId();
  }

  private StatusRuntimeException unavailable(Object why) {
    return Endpoint.unavailable(broker.node() + ", in Kafka's protocol: " + why);
  }
}
