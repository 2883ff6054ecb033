package dev.lockstep.server.listener.http.console;

import static dev.lockstep.server.HttpCalls.get;
import static dev.lockstep.server.KeyedTopic.keyed;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.common.net.HostAndPort;
import com.google.protobuf.util.JsonFormat;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.console.SearchRequest;
import dev.lockstep.internal.console.SearchResult;
import dev.lockstep.server.HttpCalls;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.storage.journal.Journals;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The console's routes on an open node, without a browser. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ConsoleTest {
  @AutoClose private final LocalCluster cluster = LocalCluster.started(1);

  private final HostAndPort http = cluster.config("n1").http();
  private final Random random = Journals.seededRandom();

  @Test
  void aNodeWithNoClusterSaysSoUnderAStrictPolicy() throws IOException {
    try (var waiting =
        new LocalCluster(2, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL)) {
      waiting.start("n1");
      HostAndPort port = waiting.config("n1").http();

      assertThat(get(port, "/").headers().firstValue("Content-Security-Policy").orElseThrow())
          .contains("default-src 'none'", "frame-ancestors 'none'")
          .doesNotContain("unsafe");
      for (String path : List.of("/console.json", "/api/viewer")) {
        assertThat(get(port, path).statusCode()).isEqualTo(503);
        assertThat(get(port, path).body()).contains("n1 is starting");
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "/console/main.js, 200",
    "/console/lib/lit-html/lit-html.js, 200",
    "/console/lib/uplot/dist/uPlot.esm.js, 200",
    "/console/Console.class, 404",
    "/console/ui/../main.js, 404",
    "/console/ui/%2e%2e/main.js, 404",
    "/api/create-topic?name=x, 405",
    "/api/topics?page=first, 400",
    "/api/topics?page, 400",
    "/api/topic?name=missing, 404"
  })
  void onlyThePagesFilesAndWellFormedCallsAreServed(String path, int status) {
    assertThat(get(http, path).statusCode()).isEqualTo(status);
  }

  @ParameterizedTest
  @CsvSource({
    "/api/topics, localhost:8080, Mozilla/5.0, 200",
    "/api/topics, [::1]:9421, Mozilla/5.0, 200",
    "/api/topics, lockstep.prod.svc, Mozilla/5.0, 200",
    "/api/topics, other.test, curl, 403",
    "/api/topics, localhost.other.test, Mozilla/5.0, 403",
    "/metrics, other.test, Mozilla/5.0, 403",
    "/metrics, other.test, Prometheus/3.0, 200",
    "/healthz, other.test, Mozilla/5.0, 200"
  })
  void aHostThatAnotherSiteCouldOwnIsRefused(String path, String host, String agent, int status)
      throws IOException {
    // Java's own client does not let one choose the Host.
    try (var socket = new Socket(InetAddress.getLoopbackAddress(), http.getPort())) {
      String request =
          String.join(
              "\r\n",
              "GET " + path + " HTTP/1.1",
              "Host: " + host,
              "User-Agent: " + agent,
              "Connection: close",
              "",
              "");
      socket.getOutputStream().write(request.getBytes(UTF_8));
      assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
          .startsWith("HTTP/1.1 " + status);
    }
  }

  @Test
  void aFormsPostChangesNothing() {
    HttpResponse<String> refusal = HttpCalls.send("POST", http, "/api/create-topic").join();

    assertThat(refusal.statusCode()).isEqualTo(403);
    assertThat(refusal.body()).contains("application/json");
  }

  @Test
  void aSearchFindsEachMatchOnceInEitherDirectionWhateverTheSizesAndGaps() throws Exception {
    var topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    for (int batch = 0; batch < 16; batch++) {
      int size = random.nextInt(4) == 0 ? 30_000 : 10;
      boolean superseded = random.nextInt(3) == 0;
      new Activity(cluster)
          .write(
              topic.name(),
              0,
              random
                  .ints(20)
                  .mapToObj(
                      key ->
                          keyed(
                              superseded ? "same" : "k" + key,
                              (key % 2 == 0 ? "Even" : "odd") + ".".repeat(size)))
                  .toArray(Record[]::new));
    }
    topic.compact();

    for (String text : List.of("", "even")) {
      List<Long> expected =
          topic.records("").stream()
              .filter(
                  record -> text.isEmpty() || record.getValue().toStringUtf8().startsWith("Even"))
              .map(Record::getOffset)
              .toList();
      var request = SearchRequest.newBuilder().setTopic(topic.name()).setText(text);
      assertThat(offsetsFound(request.clone())).isEqualTo(expected);
      assertThat(offsetsFound(request.setNewestFirst(true))).isEqualTo(Lists.reverse(expected));
    }
  }

  @Test
  void aTextThatCouldTakeMinutesToCompareIsRefused() throws Exception {
    String request = "{\"topic\": \"any\", \"text\": \"%s\"}".formatted("a".repeat(257));

    assertThat(HttpCalls.post(http, "/api/search", request).body()).contains("at most 256");
  }

  private List<Long> offsetsFound(SearchRequest.Builder request) throws Exception {
    var offsets = new ArrayList<Long>();
    do {
      SearchResult.Builder result = SearchResult.newBuilder();
      JsonFormat.parser()
          .merge(
              HttpCalls.post(http, "/api/search", JsonFormat.printer().print(request)).body(),
              result);
      assertThat(result.getFailuresMap()).isEmpty();
      assertThat(result.getRecordsList())
          .hasSizeLessThanOrEqualTo(50)
          .allMatch(found -> found.getSerializedSize() < 1000);
      result.getRecordsList().forEach(found -> offsets.add(found.getRecord().getOffset()));
      request.clearRanges().addAllRanges(result.getRestList());
    } while (request.getRangesCount() > 0);
    return offsets;
  }
}
