package dev.lockstep.lab.limits;

import com.google.common.collect.Multimaps;
import dev.lockstep.api.v1.Position;
import dev.lockstep.wire.Coordination;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/**
 * The partitions of a transaction of Kafka's protocol, which one request adds. One of them has
 * three replicas, and takes the writes.
 */
final class KafkaTransactionLimit implements Limit {
  private static final String TOPIC = "kafka-transaction";
  private static final int MOST = Coordination.MAX_PARTITIONS_PER_TRANSACTION;
  private static final int VERSION = 3;

  /** The last in which a write does not add its partition. */
  private static final int PRODUCE_VERSION = 11;

  private final LimitCluster cluster;
  private Position written = Position.getDefaultInstance();
  private String id = "";
  private long producer;

  KafkaTransactionLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    var partitions = new ArrayList<>(cluster.wide.mostPartitions());
    written = Topics.partition(cluster.topics.create(TOPIC), 0);
    partitions.set(MOST - 1, written);
    id = cluster.nameAt(3, "kafka");
    producer = KafkaWrites.initProducer(cluster, id);
    cluster.kafka.call(id, addition(partitions), VERSION, Object.class);
  }

  @Override
  public void write(int round) {
    var batch =
        MemoryRecords.withTransactionalRecords(
            Compression.NONE, producer, (short) 0, round - 1, new SimpleRecord(new byte[1]));
    cluster.kafka.call(
        TOPIC,
        KafkaWrites.request(TOPIC, Map.of(0, batch)).setTransactionalId(id),
        PRODUCE_VERSION,
        Object.class);
  }

  @Override
  public void exceed() {
    cluster.kafka.expectRefusal(
        id,
        addition(List.of(Topics.partition(cluster.wide.spare(), 0))),
        VERSION,
        Errors.POLICY_VIOLATION);
  }

  @Override
  public void verify() {
    var describe = new DescribeTransactionsRequestData().setTransactionalIds(List.of(id));
    var described =
        cluster
            .kafka
            .call(id, describe, 0, DescribeTransactionsResponseData.class)
            .transactionStates()
            .get(0);
    Checks.expectCount(
        described.topics().stream().mapToInt(topic -> topic.partitions().size()).sum(),
        MOST,
        "partitions");
    cluster.kafka.call(
        id,
        new EndTxnRequestData().setTransactionalId(id).setProducerId(producer).setCommitted(true),
        VERSION,
        Object.class);
    cluster.topics.expectStored(written, 0, Collections.nCopies(ROUNDS, Sizes.recordWith(1)));
  }

  private AddPartitionsToTxnRequestData addition(List<Position> partitions) {
    var request =
        new AddPartitionsToTxnRequestData()
            .setV3AndBelowTransactionalId(id)
            .setV3AndBelowProducerId(producer);
    Multimaps.index(partitions, Position::getTopic)
        .asMap()
        .forEach(
            (name, ofTopic) ->
                request
                    .v3AndBelowTopics()
                    .add(
                        new AddPartitionsToTxnTopic()
                            .setName(name)
                            .setPartitions(ofTopic.stream().map(Position::getPartition).toList())));
    return request;
  }
}
