package dev.lockstep.lab.limits;

import static dev.lockstep.lab.limits.LimitCluster.VICTIM;

import dev.lockstep.api.v1.Position;
import dev.lockstep.server.runtime.config.MonitoringConfig;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** One group more than a node exports the lag of, each with the longest name and one partition. */
final class LagSeriesLimit implements Limit {
  private static final int SERIES = MonitoringConfig.DEFAULT.maxLagSeries();

  /** Two at each of the three levels, and five more for a group. */
  private static final int SERIES_OF_GROUP = 11;

  private static final int FIXED_SERIES = 250;

  private final LimitCluster cluster;
  private List<String> groups = List.of();
  private List<Position> partition = List.of();
  private int lag;

  LagSeriesLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partition = List.of(Topics.partition(cluster.topics.create(Sizes.name("lag", 249)), 0));
    cluster.topics.produce(
        Topics.writeTo(partition.get(0))
            .addAllRecords(Collections.nCopies(ROUNDS + 1, Sizes.recordWith(1))));
    groups =
        IntStream.rangeClosed(0, SERIES)
            .mapToObj(number -> cluster.nameAt(number % 4, "lag-" + number))
            .toList();
    write(0);
  }

  @Override
  public void write(int round) {
    Parallel.forEach(
        groups,
        group -> KafkaOffsets.commit(cluster, KafkaOffsets.commitOf(group, partition, round, "")));
    lag = ROUNDS + 1 - round;
  }

  @Override
  public void exceed() {
    cluster.await(
        "%s series of lag, and one left out at each level".formatted(SERIES * SERIES_OF_GROUP),
        () -> {
          List<String> lines = scrape();
          return count(lines, "lockstep_group_", "") == (long) SERIES * SERIES_OF_GROUP
              && count(lines, "lockstep_lag_series_omitted{", " 1.0") == 3;
        });
  }

  @Override
  public void verify() {
    List<String> lines = scrape();
    Checks.expectCount(
        count(lines, "lockstep_group_partition_lag{", " " + lag + ".0"),
        SERIES,
        "lags of the last round");
    Checks.expectCount(
        count(lines, "lockstep_consumer_lag ", " " + lag * groups.size() + ".0"),
        1,
        "total that counts what is left out");
    expectOtherSeries(lines);
  }

  private void expectOtherSeries(List<String> lines) {
    List<String> others =
        lines.stream()
            .filter(line -> !line.startsWith("#") && !line.startsWith("lockstep_group_"))
            .toList();
    long ofPeers = others.stream().filter(line -> line.contains("{peer=")).count();
    long ofTopics = others.stream().filter(line -> line.contains("{topic=")).count();
    String topic = partition.get(0).getTopic();
    Checks.expectCount(ofPeers, 3L * (cluster.nodes().size() - 1), "series of peers");
    Checks.expectCount(
        others.stream().filter(line -> line.contains(topic)).count(), 3, "series of a topic");
    // With TLS there is one more.
    long fixed = others.size() - ofPeers - ofTopics + 1;
    cluster.progress.accept(VICTIM + " has " + fixed + " fixed series");
    Checks.expect(fixed < FIXED_SERIES, "under 250 fixed series, but found " + fixed);
  }

  private List<String> scrape() {
    return NodePorts.of(cluster, VICTIM)
        .ask(HttpConnection.get("/metrics"))
        .body()
        .lines()
        .toList();
  }

  private static long count(List<String> lines, String start, String end) {
    return lines.stream().filter(line -> line.startsWith(start) && line.endsWith(end)).count();
  }
}
