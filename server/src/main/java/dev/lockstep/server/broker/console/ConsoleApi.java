package dev.lockstep.server.broker.console;

import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.TopicTraffic;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.transport.PeerRpc;

/**
 * The calls that only the console makes. They change nothing in the cluster, and unlike the rest of
 * the broker they block until they have their answer, or throw an {@link ApiException}.
 */
public record ConsoleApi(
    SignIns signIns,
    ClusterViews cluster,
    TopicViews topics,
    GroupViews groups,
    TransactionViews transactions,
    RecordViews records,
    HistoryViews history)
    implements AutoCloseable {

  public static ConsoleApi open(
      Broker broker,
      Cluster cluster,
      CoordinatorService coordinators,
      PeerRpc rpc,
      TopicTraffic traffic) {
    var calls = new BlockingCalls(broker.accessControl().authorizer());
    var history =
        new HistoryViews(calls, cluster, rpc, new HistoryRecorder(traffic, coordinators.lags()));
    return new ConsoleApi(
        new SignIns(cluster, rpc),
        new ClusterViews(calls, cluster, broker.cluster()),
        new TopicViews(calls, cluster, broker.topicSettings(), history),
        new GroupViews(
            calls,
            cluster.metadataCache(),
            broker.groups(),
            broker.fetch(),
            coordinators.groupLister()),
        new TransactionViews(calls, broker.transactions()),
        new RecordViews(calls, cluster, broker.fetch()),
        history);
  }

  @Override
  public void close() {
    history.close();
  }
}
