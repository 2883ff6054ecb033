package dev.lockstep.lab.limits;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Streams;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** One topic and one group more than a node keeps in a point of the console's charts. */
final class ChartNamesLimit implements Limit {
  private static final int NAMES = 200;

  private final LimitCluster cluster;

  /** The first of each has the least traffic or lag. */
  private final List<String> topics =
      IntStream.rangeClosed(0, NAMES).mapToObj(number -> "chart-" + number).toList();

  private List<String> groups = List.of();

  ChartNamesLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    List<Position> first = List.of(Topics.partition(cluster.topics.create("chart-lag"), 0));
    cluster.topics.produce(
        Topics.writeTo(first.get(0)).addAllRecords(Collections.nCopies(2, Sizes.recordWith(1))));
    Parallel.forEach(topics, cluster.topics::create);
    groups = topics.stream().map(name -> cluster.nameAt(0, name, 32)).toList();
    Parallel.forEach(
        groups.size(),
        number ->
            KafkaOffsets.commit(
                cluster,
                KafkaOffsets.commitOf(groups.get(number), first, number == 0 ? 1 : 0, "")));
  }

  @Override
  public void write(int round) {
    long since = System.currentTimeMillis();
    Waiting.poll(
            GrpcCalls.TIMEOUT,
            Duration.ofSeconds(2),
            LabException.class::isInstance,
            () -> {
              Parallel.forEach(
                  topics.size(),
                  number ->
                      cluster.topics.produce(
                          ProduceRequest.newBuilder()
                              .setTopic(topics.get(number))
                              .setPartition(0)
                              .addRecords(Sizes.recordWith(number == 0 ? 1 : 1000))));
              return hasPointWithAllButFirst("topic", topics, "recordsIn", since)
                  && hasPointWithAllButFirst("group", groups, "lag", since);
            })
        .ifPresent(
            lastError -> {
              throw new LabException(
                  "Expected a point with the 200 largest, and no other." + lastError);
            });
  }

  private boolean hasPointWithAllButFirst(
      String kind, List<String> names, String figure, long since) {
    Set<Long> times = new HashSet<>(timesWith(figure, kind + "=" + names.get(1), since));
    times.removeAll(timesWith(figure, kind + "=" + names.get(0), since));
    for (int next = 2; next < names.size() && !times.isEmpty(); next++) {
      times.retainAll(timesWith(figure, kind + "=" + names.get(next), since));
    }
    return !times.isEmpty();
  }

  /** Those of the points in which the figure is known, and above 0. */
  private Set<Long> timesWith(String figure, String query, long since) {
    JsonNode history =
        NodePorts.of(cluster, cluster.grpc.liveNode())
            .ask(HttpConnection.get("/api/history?" + query))
            .json();
    return Streams.stream(history.get("points"))
        .filter(point -> point.path(figure).asDouble() > 0)
        .map(point -> point.get("timeMs").asLong())
        .filter(time -> time > since)
        .collect(Collectors.toSet());
  }

  /** Each write goes beyond it. */
  @Override
  public void exceed() {}

  /** A restart loses the node's points, so it must make new ones. */
  @Override
  public void verify() {
    write(ROUNDS + 1);
  }
}
