package dev.lockstep.server.listener.kafka.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Strings;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.Topology;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.EndpointType;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeClusterResponseData;
import org.apache.kafka.common.message.DescribeClusterResponseData.DescribeClusterBroker;
import org.apache.kafka.common.protocol.Errors;

/** DescribeCluster. */
record ClusterRequests(Broker broker) {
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
}
