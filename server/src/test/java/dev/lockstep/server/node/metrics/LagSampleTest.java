package dev.lockstep.server.node.metrics;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import dev.lockstep.api.v1.DescribeGroupResponse.Partition;
import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.server.coordinator.GroupProgress;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.Label;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LagSampleTest {
  private static final GroupSummary BILLING = GroupSummary.newBuilder().setName("billing").build();

  @Test
  void theWorstPartitionsAreKeptAndTheTotalsCountThemAll() {
    var sample = new LagSample(2, 0, Map.of());

    visit(
        sample,
        partition(0, 10, 5, 100),
        partition(1, 10, 900, 100),
        partition(2, 10, 1, 600_000),
        partition(3, 10, 40, 100));

    Map<String, Double> series = seriesOf(sample);
    assertThat(Maps.filterKeys(series, name -> name.startsWith("lockstep_group_partition_lag ")))
        .containsOnly(
            Map.entry("lockstep_group_partition_lag billing 1 orders", 900.0),
            Map.entry("lockstep_group_partition_lag billing 2 orders", 1.0));
    assertThat(series)
        .containsEntry("lockstep_lag_series_omitted partition", 2.0)
        .containsEntry("lockstep_lag_series_omitted topic", 0.0)
        .containsEntry("lockstep_group_topic_lag billing orders", 946.0)
        .containsEntry("lockstep_group_lag billing", 946.0)
        .containsEntry("lockstep_group_lag_seconds billing", 600.0);
  }

  @Test
  void anUnknownLagLeavesNoSeriesAndNoTotalButTheOtherPartitionsStay() {
    var sample = new LagSample(10, 0, Map.of());

    visit(sample, partition(0, 10, 5, 100), partition(1, 10, 0, 0).clearLag().clearLagMs());

    assertThat(seriesOf(sample))
        .containsEntry("lockstep_group_partition_lag billing 0 orders", 5.0)
        .containsEntry("lockstep_group_unknown_lags billing", 1.0)
        .doesNotContainKeys(
            "lockstep_group_partition_lag billing 1 orders",
            "lockstep_group_topic_lag billing orders",
            "lockstep_group_lag billing",
            "lockstep_group_lag_seconds billing",
            "lockstep_consumer_lag ");
  }

  @Test
  void aGroupIsStalledOnlyWhileAnOffsetStandsStillWithRecordsWaiting() {
    var first = new LagSample(0, 0, Map.of());
    visit(first, partition(0, 10, 5, 100), partition(1, 10, 0, 0));
    var duringElection = new LagSample(0, 5_000, first.stalls());
    visit(duringElection, partition(0, 10, 0, 0).clearLag().clearLagMs(), partition(1, 10, 0, 0));
    var stuck = new LagSample(0, 60_000, duringElection.stalls());
    visit(stuck, partition(0, 10, 5, 60_100), partition(1, 10, 0, 0));
    var movedOn = new LagSample(0, 65_000, stuck.stalls());
    visit(movedOn, partition(0, 11, 4, 65_100), partition(1, 10, 0, 0));

    assertThat(seriesOf(stuck)).containsEntry("lockstep_group_stalled_seconds billing", 60.0);
    assertThat(seriesOf(movedOn)).containsEntry("lockstep_group_stalled_seconds billing", 0.0);
  }

  @Test
  void aGroupIsStalledAlsoWhereNoLeaderTellsTheAgeOfItsRecords() {
    var first = new LagSample(0, 0, Map.of());
    visit(first, partition(0, 10, 5, 0).clearLagMs());
    var later = new LagSample(0, 60_000, first.stalls());
    visit(later, partition(0, 10, 9, 0).clearLagMs());

    assertThat(seriesOf(later)).containsEntry("lockstep_group_stalled_seconds billing", 60.0);
  }

  @Test
  void aMemberThatMayHaveBegunAtTheEndIsStalledOnlyByRecordsThatArriveLater() {
    LagSample joined = withoutCommit(1_000, new LagSample(0, 0, Map.of()), 50);
    LagSample idle = withoutCommit(600_000, joined, 50);
    LagSample written = withoutCommit(605_000, idle, 51);
    LagSample stuck = withoutCommit(660_000, written, 51);

    assertThat(seriesOf(idle))
        .containsEntry("lockstep_group_stalled_seconds billing", 0.0)
        .containsEntry("lockstep_group_lag_seconds billing", 0.0);
    assertThat(seriesOf(stuck)).containsEntry("lockstep_group_stalled_seconds billing", 60.0);
  }

  @Test
  void aGroupThatHasNeverCommittedIsStalledForAnHourAndThenNoMore() {
    var sample = new LagSample(0, 0, Map.of());
    var stalled = new ArrayList<Double>();
    for (long minutes : List.of(0L, 10L, 60L, 61L, 70L)) {
      sample = withoutCommit(minutes * 60_000, sample, minutes, /* mayNeverCommit= */ true);
      stalled.add(seriesOf(sample).get("lockstep_group_stalled_seconds billing"));
    }

    assertThat(stalled).containsExactly(0.0, 600.0, 3600.0, 0.0, 0.0);
  }

  private static Partition.Builder partition(int number, long offset, long lag, long lagMs) {
    return Partition.newBuilder()
        .setTopic("orders")
        .setPartition(number)
        .setOffset(offset)
        .setLag(lag)
        .setLagMs(lagMs);
  }

  private static void visit(LagSample sample, Partition.Builder... builders) {
    List<Partition> partitions = Stream.of(builders).map(Partition.Builder::build).toList();
    int unknown = (int) partitions.stream().filter(each -> !each.hasLag()).count();
    sample.visit(
        new GroupProgress(
            BILLING.toBuilder().setUnknownLags(unknown).build(),
            partitions,
            List.of(),
            /* mayNeverCommit= */ false));
  }

  private static LagSample withoutCommit(long nowMs, LagSample earlier, long highWatermark) {
    return withoutCommit(nowMs, earlier, highWatermark, /* mayNeverCommit= */ false);
  }

  private static LagSample withoutCommit(
      long nowMs, LagSample earlier, long highWatermark, boolean mayNeverCommit) {
    var sample = new LagSample(0, nowMs, earlier.stalls());
    Partition.Builder partition = partition(0, 0, highWatermark, nowMs).clearOffset().setOwner("a");
    sample.visit(
        new GroupProgress(
            BILLING,
            List.of(),
            List.of(partition.setHighWatermark(highWatermark).build()),
            mayNeverCommit));
    return sample;
  }

  /** Keyed by the metric's name and its label values, in the order of the labels' names. */
  private static Map<String, Double> seriesOf(LagSample sample) {
    var series = new HashMap<String, Double>();
    for (MetricSnapshot metric : sample.snapshots()) {
      for (var point : ((GaugeSnapshot) metric).getDataPoints()) {
        String labels = point.getLabels().stream().map(Label::getValue).collect(joining(" "));
        series.put(metric.getMetadata().getName() + " " + labels, point.getValue());
      }
    }
    return series;
  }
}
