package dev.lockstep.server.listener.kafka.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Strings;
import com.google.common.collect.Maps;
import dev.lockstep.api.v1.Position;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.Topology;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.apache.kafka.clients.admin.EndpointType;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeClusterResponseData;
import org.apache.kafka.common.message.DescribeClusterResponseData.DescribeClusterBroker;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsResponseData;
import org.apache.kafka.common.message.DescribeLogDirsResponseData.DescribeLogDirsPartition;
import org.apache.kafka.common.message.DescribeLogDirsResponseData.DescribeLogDirsResult;
import org.apache.kafka.common.message.DescribeLogDirsResponseData.DescribeLogDirsTopic;
import org.apache.kafka.common.protocol.Errors;

/** DescribeCluster and DescribeLogDirs. */
record ClusterRequests(Broker broker) {
  /**
   * A node has one. Under any other name, Kafka's tool would try to move replicas into it when it
   * undoes a reassignment.
   */
  private static final String LOG_DIR = "any";

  CompletableFuture<DescribeClusterResponseData> describe(Call<DescribeClusterRequestData> call) {
    DescribeClusterRequestData request = call.request();
    if (request.endpointType() != EndpointType.BROKER.id()) {
      throw (request.endpointType() == EndpointType.CONTROLLER.id()
              ? Errors.MISMATCHED_ENDPOINT_TYPE
              : Errors.UNSUPPORTED_ENDPOINT_TYPE)
          .exception("Lockstep has no separate controllers. Give its nodes as bootstrap servers.");
    }
    Topology topology = broker.topology().nodes();
    List<Topology.Node> listed = MetadataRequests.listed(topology, call.client());
    var response =
        new DescribeClusterResponseData()
            .setClusterId(topology.clusterId())
            .setControllerId(MetadataRequests.controllerOf(topology, call.client()));
    for (Topology.Node node : request.includeFencedBrokers() ? topology.nodes().values() : listed) {
      call.client()
          .addressOf(node)
          .ifPresent(
              address ->
                  response
                      .brokers()
                      .add(
                          new DescribeClusterBroker()
                              .setBrokerId(node.number())
                              .setHost(address.getHost())
                              .setPort(address.getPort())
                              .setRack(Strings.emptyToNull(node.rack()))
                              .setIsFenced(!listed.contains(node))));
    }
    if (request.includeClusterAuthorizedOperations()) {
      response.setClusterAuthorizedOperations(
          AuthorizedOperations.onCluster(call.session().caller()));
    }
    return completedFuture(response);
  }

  CompletableFuture<DescribeLogDirsResponseData> describeLogDirs(
      Call<DescribeLogDirsRequestData> call) {
    Predicate<Position> wanted =
        TopicIds.namedOrAll(
            call.request().topics(), topic -> topic.topic(), topic -> topic.partitions());
    return broker
        .placements()
        .localSizes(call.session())
        .thenApply(
            sizes -> {
              var directory = new DescribeLogDirsResult().setLogDir(LOG_DIR);
              Parts.byKey(
                      Maps.filterKeys(sizes, wanted::test).entrySet(),
                      size -> size.getKey().getTopic())
                  .forEach(
                      (topic, ofTopic) ->
                          directory
                              .topics()
                              .add(
                                  new DescribeLogDirsTopic()
                                      .setName(topic)
                                      .setPartitions(
                                          ofTopic.stream()
                                              .map(
                                                  size ->
                                                      new DescribeLogDirsPartition()
                                                          .setPartitionIndex(
                                                              size.getKey().getPartition())
                                                          .setPartitionSize(size.getValue()))
                                              .toList())));
              return new DescribeLogDirsResponseData().setResults(List.of(directory));
            });
  }
}
