package dev.lockstep.server.node.metrics;

import static dev.lockstep.server.HttpCalls.scrape;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.record;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.OnThreeNodes;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.Authority;
import dev.lockstep.wire.Coordination;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MetricsTest extends OnThreeNodes {
  private static final Path RULES = Path.of("../deploy/prometheus/alerts.yaml");
  private static final Path DASHBOARD = Path.of("../deploy/grafana/lockstep.json");
  private static final Pattern METRIC = Pattern.compile("\\b(lockstep|jvm|process)_\\w+");

  @TempDir Path directory;

  @Test
  void aForwardedCallCountsOnceAtTheNodeThatTheClientCalledAndARetryNotAtAll() {
    String topic = newTopic(1);
    var log = cluster.log(cluster.namesExcept(cluster.awaitLeader(topic, 0)).get(0));
    long id = log.registerProducer(RegisterProducerRequest.getDefaultInstance()).getProducerId();
    var request =
        batch(topic, "abc", "def").setProducer(ProducerSequence.newBuilder().setProducerId(id));
    double bytes = 2.0 * record("abc").getSerializedSize();
    Map<String, Double> before = totals();

    log.produce(request.build());
    log.produce(request.build());
    refusalOf(() -> log.produce(batch("absent", "x").build()));
    double bytesRead =
        readAll(log, topic, 0, "").stream().mapToInt(Record::getSerializedSize).sum();

    Map<String, Double> rise = riseSince(before);
    assertThat(rise)
        .containsEntry("lockstep_produced_records_total", 2.0)
        .containsEntry("lockstep_produced_bytes_total", bytes)
        .containsEntry("lockstep_produce_seconds_count", 2.0)
        .containsEntry("lockstep_produce_failures_total{reason=unknown_topic}", 1.0)
        .containsEntry("lockstep_consumed_records_total", 2.0)
        .containsEntry("lockstep_consumed_bytes_total", bytesRead);
    assertThat(rise.get("lockstep_produce_seconds_sum")).isPositive();
    assertThat(rise.get("lockstep_journal_fsync_seconds_count")).isGreaterThanOrEqualTo(2);
    assertThat(rise.get("lockstep_journal_written_bytes_total")).isGreaterThan(2 * bytes);
  }

  @Test
  void theStreamsOfTheJavaClientAreCounted() {
    String topic = newTopic(2);
    Map<String, Double> before = totals();

    try (Lockstep lockstep = Lockstep.builder().servers(cluster.servers()).build();
        Consumer consumer = lockstep.consumer().build()) {
      try (Producer producer = lockstep.producer().build()) {
        for (int i = 0; i < 100; i++) {
          var unused = producer.send(ProducerRecord.of(topic, new byte[] {(byte) i}, new byte[50]));
        }
      }
      consumer.assign(consumer.partitionsOf(topic));
      var read = new ArrayList<Object>();
      eventually()
          .pollInSameThread()
          .until(() -> read.addAll(consumer.poll(Duration.ofMillis(100))) && read.size() == 100);
    }

    Map<String, Double> rise = riseSince(before);
    assertThat(rise)
        .containsEntry("lockstep_produced_records_total", 100.0)
        .containsEntry("lockstep_consumed_records_total", 100.0);
    assertThat(rise.get("lockstep_produced_bytes_total"))
        .isPositive()
        .isEqualTo(rise.get("lockstep_consumed_bytes_total"));
  }

  @Test
  void aLostFollowerShowsAtItsLeaderUntilItReturns() {
    var topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    String leader = topic.leader();
    String lost = topic.follower();
    String peer = "{peer=" + lost + "}";
    double losses = scrape(cluster, leader).get("lockstep_sync_losses_total");
    // A loss is seen only by a sample that follows one in which the follower was in sync.
    eventually()
        .during(OutOfSyncCounter.SAMPLE_INTERVAL.multipliedBy(3).dividedBy(2))
        .until(() -> topic.status().getFailuresTolerated() == 1);

    cluster.stop(lost);
    try {
      topic.put("k", "v");
      topic.requestRound();

      eventually()
          .untilAsserted(
              () -> {
                Map<String, Double> metrics = scrape(cluster, leader);
                double led = metrics.get("lockstep_led_partitions");
                assertThat(metrics)
                    .containsEntry("lockstep_peer_up" + peer, 0.0)
                    .containsEntry("lockstep_peer_out_of_sync_partitions" + peer, led)
                    .containsEntry("lockstep_under_replicated_partitions", led)
                    .containsEntry("lockstep_at_risk_partitions", led)
                    .containsEntry("lockstep_compaction_held_partitions", 1.0);
                assertThat(metrics.get("lockstep_peer_lag_entries" + peer)).isGreaterThan(1);
                assertThat(metrics.get("lockstep_sync_losses_total")).isGreaterThan(losses);
                assertThat(metrics.get("lockstep_compaction_held_bytes")).isPositive();
                assertThat(metrics.get("lockstep_compaction_held_seconds")).isBetween(0.001, 120.0);
              });
    } finally {
      cluster.startAll();
    }

    eventually()
        .untilAsserted(
            () ->
                assertThat(scrape(cluster, leader))
                    .containsEntry("lockstep_peer_up" + peer, 1.0)
                    .containsEntry("lockstep_peer_lag_entries" + peer, 0.0)
                    .containsEntry("lockstep_under_replicated_partitions", 0.0)
                    .containsEntry("lockstep_compaction_held_partitions", 0.0));
  }

  @Test
  void aTopicBringsOneElectionForEachPartitionAndItsSeriesGoesWithIt() {
    Map<String, Double> before = totals();
    String topic = newTopic(3);
    String series = "lockstep_stored_bytes{topic=" + topic + "}";
    cluster.log("n1").produce(batch(topic, "stored").build());

    eventually().until(() -> riseSince(before).get("lockstep_elections_won_total") >= 3);
    assertThat(riseSince(before)).containsEntry("lockstep_replicas", 9.0);
    assertThat(totals().get(series)).isPositive();

    cluster.admin("n1").deleteTopic(DeleteTopicRequest.newBuilder().setName(topic).build());
    eventually().until(() -> !totals().containsKey(series));
  }

  @Test
  void everyMetricAndLabelValueThatARuleNamesIsExported() throws IOException {
    Set<String> series = seriesWithAGroup();
    String rules = Files.readString(RULES);
    var selected = new ArrayList<String>();
    for (MatchResult selector :
        Pattern.compile("(\\w+\\{\\w+=)~\"(.*?)\"").matcher(rules).results().toList()) {
      List.of(selector.group(2).split("\\|", -1))
          .forEach(value -> selected.add(selector.group(1) + value + "}"));
    }

    assertThat(metricsIn(rules)).isNotEmpty().isSubsetOf(metricsIn(series + " " + seriesOfTls()));
    assertThat(selected).isNotEmpty().isSubsetOf(series);
  }

  @Test
  void theStatusGivesEachDiskAndCountsOnlyTheUsersTopicsAndPartitions() {
    createGroup();
    var admin = cluster.admin("n1");
    List<Topic> topics = admin.listTopics(ListTopicsRequest.getDefaultInstance()).getTopicsList();
    int partitions = topics.stream().mapToInt(Topic::getPartitions).sum();

    eventually()
        .untilAsserted(
            () -> {
              DescribeClusterResponse status =
                  admin.describeCluster(DescribeClusterRequest.getDefaultInstance());
              assertThat(status.getTopics()).isEqualTo(topics.size());
              assertThat(status.getPartitions()).isEqualTo(partitions);
              assertThat(status.getInternalPartitions()).isEqualTo(Coordination.COORDINATORS);
              assertThat(status.getNodesList())
                  .allMatch(node -> node.getDiskUsedBytes() > 0 && node.getDiskFreeBytes() > 0);
              assertThat(scrape(cluster, "n1"))
                  .containsEntry("lockstep_topics", (double) topics.size())
                  .containsEntry("lockstep_partitions", (double) partitions);
            });
  }

  @Test
  void aTopicsAppendsCountOnceHoweverManyReplicasItHas() {
    String topic = newTopic(1);
    String records = "lockstep_topic_appended_records_total{topic=" + topic + "}";
    eventually()
        .until(
            () ->
                cluster.names().stream()
                    .allMatch(node -> scrape(cluster, node).containsKey(records)));

    // What is appended as the leader changes may go uncounted, so it writes until a write is.
    eventually()
        .untilAsserted(
            () -> {
              Map<String, Double> before = totals();
              cluster.log("n1").produce(batch(topic, "a", "b").build());
              assertThat(riseSince(before)).containsEntry(records, 2.0);
            });
  }

  @Test
  void everyMetricThatTheDashboardNamesIsExported() throws IOException {
    String dashboard = Files.readString(DASHBOARD);

    assertThat(metricsIn(dashboard))
        .isNotEmpty()
        .isSubsetOf(metricsIn(seriesWithAGroup().toString()));
  }

  @Test
  void theManualListsEveryMetricAndAlertAndNoOther() throws IOException {
    String manual = Files.readString(Path.of("../docs/monitoring.md"));
    String exported =
        (seriesWithAGroup() + " " + seriesOfTls()).replaceAll("_(bucket|count|sum)\\b", "");
    Pattern own = Pattern.compile("\\blockstep_\\w+");
    Pattern alert = Pattern.compile("\\bLockstep[A-Z]\\w+");

    assertThat(matches(own, manual)).isNotEmpty().isEqualTo(matches(own, exported));
    assertThat(matches(alert, manual))
        .isNotEmpty()
        .isEqualTo(matches(alert, Files.readString(RULES)));
  }

  /** Of one scrape: a group's lag is exported only while its coordinator's last sample knows it. */
  private Set<String> seriesWithAGroup() {
    createGroup();
    return eventually()
        .until(
            () -> totals().keySet(),
            series -> series.contains("lockstep_group_lag_seconds{group=billing}"));
  }

  private void createGroup() {
    var offset = CommitOffsetsRequest.newBuilder().setGroup("billing");
    var created =
        cluster
            .admin("n1")
            .createTopic(
                CreateTopicRequest.newBuilder().setName("billed").setRequestId("once").build());
    offset
        .addOffsetsBuilder()
        .getPositionBuilder()
        .setTopic("billed")
        .setTopicId(created.getTopic().getId())
        .setOffset(0);
    GroupsGrpc.newBlockingStub(cluster.channel("n1")).commitOffsets(offset.build());
  }

  /** The line that a node exports only if it has a certificate. */
  private String seriesOfTls() throws IOException {
    var authority = new Authority();
    var metrics = new Metrics(cluster.config("n1"), InstantSource.system(), () -> true);
    try (var tls = new NodeTls(authority.node("n1").writeTo(directory, "n1", authority), "n1")) {
      var unused = metrics.watch(tls);
      String page = metrics.pages().get("/metrics").render(null).body().toStringUtf8();
      String line =
          page.lines()
              .filter(series -> series.startsWith("lockstep_certificate"))
              .findAny()
              .orElseThrow();
      assertThat(Double.parseDouble(line.substring(line.indexOf(' '))))
          .isEqualTo((double) tls.expiry().getEpochSecond());
      return line;
    }
  }

  private static Set<String> metricsIn(String text) {
    return matches(METRIC, text);
  }

  private static Set<String> matches(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(MatchResult::group).collect(toSet());
  }

  /** Each series, summed over the nodes. */
  private static Map<String, Double> totals() {
    var totals = new HashMap<String, Double>();
    for (String node : cluster.names()) {
      scrape(cluster, node).forEach((series, value) -> totals.merge(series, value, Double::sum));
    }
    return totals;
  }

  private static Map<String, Double> riseSince(Map<String, Double> before) {
    return Maps.transformEntries(totals(), (series, now) -> now - before.getOrDefault(series, 0.0));
  }
}
