package dev.lockstep.lab.limits;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Stopwatch;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import java.time.Duration;
import java.util.Base64;
import java.util.List;

/**
 * A search in more partitions than it merges at once, one that outlasts a step, and a record larger
 * than is shown.
 */
final class ConsoleLimits implements Limit {
  private static final String WIDE = "console-wide";
  private static final String LARGE = "console-large";
  private static final String SLOW = "console-slow";
  private static final int PARTITIONS = 256;
  private static final int PAGE = 50;
  private static final int SHOWN_BYTES = 1 << 20;
  private static final String TEXT = Sizes.name("text", 256);

  /**
   * It takes several steps to compare so many with a text that matches up to its last character.
   */
  private static final int SLOW_RECORDS = 64;

  private static final Duration STEP = Duration.ofSeconds(1);

  private final LimitCluster cluster;
  private List<Position> partitions = List.of();

  ConsoleLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partitions = Topics.partitionsOf(List.of(cluster.topics.create(WIDE, PARTITIONS + 1, 3)));
    Record large =
        Sizes.recordWith(SHOWN_BYTES + 1).toBuilder()
            .setKey(ByteString.copyFrom(new byte[SHOWN_BYTES]))
            .build();
    cluster.topics.produce(
        Topics.writeTo(Topics.partition(cluster.topics.create(LARGE), 0)).addRecords(large));
    Position slow = Topics.partition(cluster.topics.create(SLOW), 0);
    Record nearMatches =
        Record.newBuilder().setValue(ByteString.copyFromUtf8("x".repeat(SHOWN_BYTES))).build();
    for (int written = 0; written < SLOW_RECORDS; written++) {
      cluster.topics.produce(Topics.writeTo(slow).addRecords(nearMatches));
    }
  }

  @Override
  public void write(int round) {
    Record record = Record.newBuilder().setValue(ByteString.copyFromUtf8(round + TEXT)).build();
    long producer = cluster.grpc.registerProducer();
    Parallel.forEach(
        partitions,
        each ->
            cluster.topics.produce(
                Topics.writeTo(each, producer, 0).clearRecords().addRecords(record)));
    expectFound(round);
  }

  /** Page by page, as the browser does. */
  private void expectFound(int rounds) {
    JsonNode page = search(WIDE, TEXT, "[]").json();
    Checks.expectCount(page.get("records").size(), PAGE, "records on the first page");
    int found = PAGE;
    for (int pages = 1; !page.get("rest").isEmpty(); pages++) {
      Checks.expect(
          pages < 100 && page.get("failures").isEmpty(),
          "the search to go on, but got " + page.get("failures"));
      page = search(WIDE, TEXT, page.get("rest").toString()).json();
      found += page.get("records").size();
    }
    Checks.expectCount(found, (long) rounds * partitions.size(), "records");

    JsonNode record =
        ask(HttpConnection.get("/api/record?name=" + LARGE + "&offset=0")).json().get("record");
    for (String part : List.of("key", "value")) {
      Checks.expectCount(
          Base64.getDecoder().decode(record.get(part).asText()).length,
          SHOWN_BYTES,
          "bytes of the " + part);
    }
    Checks.expectCount(
        ask(HttpConnection.get("/api/history")).json().get("points").size(),
        360,
        "points of an hour");
    expectStepToEnd();
  }

  private void expectStepToEnd() {
    Stopwatch time = Stopwatch.createStarted();
    JsonNode step = search(SLOW, "x".repeat(TEXT.length() - 1) + "y", "[]").json();
    Checks.expectLasted(time, STEP, STEP.multipliedBy(2), "a step of a search");
    Checks.expectCount(step.get("rest").size(), 1, "range that is left");
  }

  private HttpConnection.Answer search(String topic, String text, String ranges) {
    return ask(
        HttpConnection.post(
            "/api/search",
            "{'topic': '%s', 'text': '%s', 'ranges': %s}".formatted(topic, text, ranges)));
  }

  private HttpConnection.Answer ask(String request) {
    return NodePorts.of(cluster, cluster.grpc.liveNode()).ask(request);
  }

  @Override
  public void exceed() {
    Checks.expectRefusal(() -> search(WIDE, TEXT + "x", "[]").body(), "at most 256 characters");
  }

  @Override
  public void verify() {
    expectFound(ROUNDS);
  }
}
