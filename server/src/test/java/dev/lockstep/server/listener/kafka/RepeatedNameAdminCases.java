package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.util.Collections.nCopies;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.lockstep.server.PlainCalls;
import java.util.List;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterConfigsRequestData.AlterConfigsResource;
import org.apache.kafka.common.message.AlterConfigsRequestData.AlterableConfig;
import org.apache.kafka.common.message.AlterConfigsResponseData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignablePartition;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignableTopic;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsPartition;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsTopic;
import org.apache.kafka.common.message.DeleteRecordsResponseData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.ElectLeadersRequestData;
import org.apache.kafka.common.message.ElectLeadersRequestData.TopicPartitions;
import org.apache.kafka.common.message.ElectLeadersResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** Requests that Kafka's admin client would not send. */
abstract class RepeatedNameAdminCases extends WithKafkaAdmin {
  @Test
  void whatIsNamedTwiceIsAnsweredOnceAndNotChanged() throws Exception {
    String topic = newTopic(2);
    cluster.log("n1").produce(PlainCalls.batch(topic, "a", "b").build());
    RawClient client = connectTo(cluster.awaitLeader(topic, 0));

    var described =
        new DescribeConfigsResource()
            .setResourceType(ConfigResource.Type.TOPIC.id())
            .setResourceName(topic);
    var describe = new DescribeConfigsRequestData().setResources(nCopies(1000, described));
    assertThat(client.call(describe, 4, DescribeConfigsResponseData.class).results()).hasSize(1);

    var trimmed =
        new DeleteRecordsTopic()
            .setName(topic)
            .setPartitions(
                List.of(
                    new DeleteRecordsPartition().setOffset(2),
                    new DeleteRecordsPartition().setOffset(1)));
    var trim = new DeleteRecordsRequestData().setTopics(List.of(trimmed));
    assertThat(
            client.call(trim, 2, DeleteRecordsResponseData.class).topics().find(topic).partitions())
        .extracting(answer -> Errors.forCode(answer.errorCode()))
        .containsExactly(Errors.INVALID_REQUEST);

    var altered =
        new AlterConfigsResource()
            .setResourceType(ConfigResource.Type.TOPIC.id())
            .setResourceName(topic);
    for (String value : List.of("-1", "1")) {
      altered.configs().add(new AlterableConfig().setName("retention.ms").setValue(value));
    }
    var alter = new AlterConfigsRequestData();
    alter.resources().add(altered);
    assertThat(client.call(alter, 2, AlterConfigsResponseData.class).responses())
        .extracting(answer -> Errors.forCode(answer.errorCode()))
        .containsExactly(Errors.INVALID_REQUEST);

    var elect = new ElectLeadersRequestData();
    for (int partition : List.of(0, 1, 1)) {
      elect
          .topicPartitions()
          .add(new TopicPartitions().setTopic(topic).setPartitions(List.of(partition)));
    }
    assertThat(client.call(elect, 2, ElectLeadersResponseData.class).replicaElectionResults())
        .flatMap(answer -> answer.partitionResult())
        .extracting(answer -> answer.partitionId())
        .containsExactlyInAnyOrder(0, 1);

    var moved =
        new ReassignableTopic()
            .setName(topic)
            .setPartitions(
                List.of(
                    new ReassignablePartition().setReplicas(List.of(1, 2, 3)),
                    new ReassignablePartition().setReplicas(List.of(3, 2, 1))));
    var move = new AlterPartitionReassignmentsRequestData().setTopics(List.of(moved));
    var moves =
        await()
            .atMost(PATIENCE)
            .until(
                () ->
                    connectTo("n" + admin.describeCluster().controller().get().id())
                        .call(move, 0, AlterPartitionReassignmentsResponseData.class),
                answer -> answer.errorCode() == Errors.NONE.code());
    assertThat(moves.responses().get(0).partitions())
        .extracting(answer -> Errors.forCode(answer.errorCode()))
        .containsExactly(Errors.INVALID_REQUEST);
    assertThat(readToEnd(topic)).hasSize(2);
  }
}
