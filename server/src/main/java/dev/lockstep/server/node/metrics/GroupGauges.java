package dev.lockstep.server.node.metrics;

import com.google.common.collect.Maps;
import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.internal.peer.GroupsAnswer;
import dev.lockstep.server.coordinator.ConsumerLag;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The groups that this node coordinates. Lag needs other nodes, so it is sampled apart. */
final class GroupGauges implements MultiCollector, AutoCloseable {
  private static final Duration INTERVAL = Duration.ofSeconds(5);

  private final PeriodicTask sampler;
  private volatile List<GroupSummary> groups = List.of();

  GroupGauges(ConsumerLag lags) {
    sampler =
        new PeriodicTask("lag-sampler", INTERVAL, () -> Futures.onDone(lags.ofLed(), this::note));
    sampler.start();
  }

  private void note(GroupsAnswer led, @Nullable Throwable failure) {
    groups =
        failure != null
            ? List.of()
            : led.getCoordinatorsList().stream()
                .flatMap(one -> one.getGroupsList().stream())
                .toList();
  }

  @Override
  public MetricSnapshots collect() {
    Map<String, GroupSummary> byName = Maps.uniqueIndex(groups, GroupSummary::getName);
    var gauges = new Gauges();
    gauges.add(
        "lockstep_group_lag",
        "Offsets that a consumer group has yet to commit, over all its partitions.",
        "group",
        Maps.transformValues(
            Maps.filterValues(byName, group -> group.getUnknownLags() == 0), GroupSummary::getLag));
    gauges.add(
        "lockstep_group_members",
        "Members of a consumer group.",
        "group",
        Maps.transformValues(byName, GroupSummary::getMembers));
    gauges.add(
        "lockstep_group_missed_deletes",
        "Partitions in which a group of Kafka clients has missed a delete.",
        "group",
        Maps.transformValues(byName, GroupSummary::getMissedDeletes));
    return gauges.snapshots();
  }

  @Override
  public void close() {
    sampler.close();
  }
}
