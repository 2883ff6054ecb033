package dev.lockstep.server.listener.http.console;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.KeyedTopic.keyed;
import static dev.lockstep.server.PlainCalls.record;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static dev.lockstep.server.listener.http.console.Browser.rowsOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.sun.net.httpserver.HttpServer;
import dev.lockstep.api.v1.Header;
import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.server.node.Platform;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.openqa.selenium.Keys;

/** Each view and each action, on three healthy nodes. */
class ConsoleViewsTest extends InBrowser {
  private LocalCluster cluster;
  private Activity activity;

  @BeforeAll
  void startCluster() {
    cluster =
        new LocalCluster(3, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL)
            .withKafka(false)
            .startAll();
    activity = new Activity(cluster);
  }

  @AfterAll
  void stopCluster() throws IOException {
    if (cluster != null) {
      cluster.close();
    }
  }

  private void open(String link) {
    browser.open(cluster, "n2", link);
  }

  @Test
  void theClusterCountsOnlyTheUsersTopicsAndShowsEachNode() {
    cluster.createTopic("counted", 2, 3);
    activity.join("counters", "m", "counter", "counted");
    List<Topic> topics =
        cluster.admin("n1").listTopics(ListTopicsRequest.getDefaultInstance()).getTopicsList();
    int partitions = topics.stream().mapToInt(Topic::getPartitions).sum();

    open("");

    browser.shows(
        ".tiles",
        "Nodes up 3 of 3 Topics %s Partitions %s Size".formatted(topics.size(), partitions));
    browser.shows(".heading", "Healthy");
    browser.rows(
        "Nodes",
        rows ->
            rows.hasSize(3)
                .allMatch(
                    row -> row.matches("n\\d .*up 127.* " + partitions + " [0-9.]+ .iB free")));
    browser.review("cluster");
    browser.click("Topics");
    browser.shows("main", "counted healthy delete 2 3");
    assertThat(browser.texts("main").get(0)).doesNotContain("@coordinators");
    browser.review("topics");
    browser.fill("Filter topics", "OUNTE");
    browser.rows("1 topic", rows -> rows.singleElement().asString().startsWith("counted"));
  }

  @Test
  void chartsAddUpWhatAnotherNodeHasServed() {
    cluster.createTopic("charted", 1, 3);
    activity.commit("idlers", "charted", 0);
    open("#/topics/charted");

    eventually()
        .pollInterval(Duration.ofMillis(250))
        .untilAsserted(
            () -> {
              activity.write("charted", 0, "tick", 10);
              PlainCalls.readAll(cluster.log("n3"), "charted", 0, "");
              assertThat(String.join(" ", browser.texts("figure, .tiles")))
                  .containsPattern("Records in [0-9.]*[1-9]")
                  .containsPattern("Throughput UTC[0-9:]+In[1-9].*B/sOut[1-9].*B/s")
                  .containsPattern("Median[0-9.]+ m?sp99[0-9.]+ m?s");
            });
    browser.review("topic");
    browser.go("#/groups/idlers");
    eventually()
        .untilAsserted(
            () ->
                assertThat(browser.texts("figure"))
                    .singleElement()
                    .asString()
                    .containsPattern("Records[1-9]"));
  }

  @Test
  void recordsAreShownForWhatTheyAre() {
    var topic =
        KeyedTopic.create(cluster, "cleanup.policy", "compact", "min.compaction.lag.ms", "3600000");
    Record json =
        keyed("order-1", "{\"id\":9007199254740993,\"items\":[]}").toBuilder()
            .addHeaders(
                Header.newBuilder().setKey(MARKUP).setValue(ByteString.copyFromUtf8(MARKUP)))
            .addHeaders(Header.newBuilder().setKey("flag"))
            .build();
    Record binary = keyed("raw", "").toBuilder().setValue(ByteString.fromHex("00ff41")).build();
    activity.write(
        topic.name(),
        0,
        json,
        keyed(MARKUP, MARKUP),
        binary,
        keyed("void", ""),
        keyed("void", null));

    open("#/topics/" + topic.name() + "/records");

    browser.shows(
        rowsOf("Records"),
        "void tombstone",
        "void empty",
        "raw bytes 00 ff 41",
        MARKUP + " " + MARKUP);
    browser.review("records");
    browser.click("0");
    browser.shows(
        ".panel",
        "{ \"id\": 9007199254740993, \"items\": [] }",
        MARKUP + " " + MARKUP,
        "flag no value");
    browser.review("record");
    browser.click("Bytes");
    browser.shows(".panel", "000000 6f 72 64 65 72 2d 31 order-1");
    browser.click("Close");
    browser.fill("key", "hex:726177");
    browser.click("Search");
    browser.shows(".notice", "The key's value is at offset 2");
    browser.rows("Records", rows -> rows.singleElement().asString().contains("raw"));
    browser.fill("key", "void");
    browser.click("Search");
    browser.shows(".notice", "the key has no value");
  }

  @Test
  void recordsAreBrowsedFromAnOffsetOrATimeSearchedAndTailed() {
    cluster.createTopic("events", 3, 3);
    activity.write("events", 0, record("old").toBuilder().setTimestampMs(1000).build());
    activity.write("events", 1, "one-", 70);
    activity.write("events", 2, record("A Needle"));
    open("#/topics/events/records?start=oldest");
    browser.rows(
        "Records",
        rows -> rows.hasSize(50).first().asString().contains("1970-01-01 00:00:01.000 no key old"));
    browser.click("Load more");
    browser.rows("Records", rows -> rows.hasSize(72));

    browser.fill("start", "offset");
    browser.fill("offset", "68");
    browser.click("Search");
    browser.rows("Records", rows -> rows.hasSize(2).first().asString().contains("one-68"));

    browser.fill("start", "time");
    browser.fill("time", "1971-01-01T00:00:00");
    browser.click("Search");
    browser.rows("Records", rows -> rows.hasSize(50).noneMatch(row -> row.contains("old")));

    browser.fill("start", "tail");
    browser.fill("text", "needle");
    browser.click("Search");
    browser.rows("Records", rows -> rows.singleElement().asString().contains("A Needle"));
    activity.write("events", 0, record("hay"), record("another needle"));
    browser.rows("Records", rows -> rows.hasSize(2).first().asString().contains("another needle"));
    browser.click("Pause");
    browser.shows("search-results", "Paused");
  }

  @Test
  void aGroupThatIsBehindOnOnePartitionShowsItWithItsOwner() {
    cluster.createTopic("orders", 3, 3);
    activity.write("orders", 0, "a", 5);
    activity.write("orders", 1, "b", 1205);
    activity.commit(MARKUP, "orders", 5, 5, 0);
    activity.join(MARKUP, "member-1", MARKUP, "orders");

    open("#/groups");
    browser.shows("main tbody", "gRPC 1 3 1,200");
    browser.review("groups");
    browser.click(MARKUP);

    browser.shows("h1", MARKUP);
    browser.rows(
        "Partitions",
        rows ->
            rows.hasSize(3)
                .first()
                .asString()
                .startsWith("orders/1 " + MARKUP + " member-1 5 1,205 1,200 ")
                .containsPattern("1,200 [0-9.]+ (ms|s|min)"));
    browser.rows("Members", rows -> rows.containsExactly(MARKUP + " member-1 orders 3 1,200"));
    browser.review("group");
    browser.click("5");
    browser.rows("Records", rows -> rows.first().asString().contains("b5"));
  }

  @ParameterizedTest
  @CsvSource({"classic, classic", "consumer, KIP-848"})
  void soDoesAGroupOfKafkasClients(String protocol, String shown) {
    cluster.createTopic(protocol, 1, 3);
    activity.write(protocol, 0, "r", 7);
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            cluster.kafkaServers(),
            "group.id",
            protocol,
            "group.protocol",
            protocol,
            "client.id",
            "billing-7",
            "enable.auto.commit",
            false);
    try (var member =
        new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      member.subscribe(List.of(protocol));
      eventually()
          .pollInSameThread()
          .until(
              () -> member.poll(Duration.ofMillis(50)).isEmpty() && !member.assignment().isEmpty());

      open("#/groups/" + protocol);

      browser.shows(".tiles", "Lag 7", "Kafka, " + shown);
      browser.rows(
          "Partitions",
          rows ->
              rows.singleElement()
                  .asString()
                  .startsWith(protocol + "/0 billing-7")
                  .contains("none 7 7"));
    }
  }

  @Test
  void aGroupIsResetAsPlanned() {
    cluster.createTopic("ledger", 2, 3);
    activity.write("ledger", 0, "a", 10);
    activity.write("ledger", 1, "b", 20);
    activity.commit("auditors", "ledger", 4, 20);
    open("#/groups/auditors");

    browser.click("Reset offsets");
    browser.fill("to", "latest");
    browser.click("Review");
    browser.shows(".action tbody", "ledger/0 4 10 skips 6");
    browser.review("reset");
    assertThat(activity.offsetsOf("auditors")).containsExactly(4L, 20L);
    browser.click("Back");
    browser.fill("partition", "1");
    browser.fill("to", "offset");
    browser.fill("offset", "15");
    browser.click("Review");
    confirm("Reset", "Reset auditors in 1 partition");

    assertThat(activity.offsetsOf("auditors")).containsExactly(4L, 15L);
    browser.shows(".tiles", "Lag 11");
  }

  @Test
  void anOpenTransactionNamesWhomItHoldsUpUntilItIsAborted() {
    cluster.createTopic("payments", 1, 3);
    activity.join("shipping", "m", "shipper", "payments");
    activity.beginTransaction(MARKUP, "payments", "unpaid");
    open("#/groups/shipping");
    browser.shows(rowsOf("Partitions"), "waits for " + MARKUP);

    browser.click("Transactions");
    browser.rows(
        "1 open transaction", rows -> rows.singleElement().asString().startsWith(MARKUP + " open"));
    browser.review("transactions");
    browser.click(MARKUP);
    browser.rows("Groups that it holds up", rows -> rows.containsExactly("shipping"));
    browser.rows("Partitions", rows -> rows.containsExactly("payments/0 0"));
    browser.review("transaction");
    browser.click("Abort transaction");
    confirm("Abort", "The transaction is aborted");

    browser.shows(".heading", "idle");
    browser.go("#/topics/payments/records");
    browser.shows("search-results", "No record was found");
    browser.click("Uncommitted too");
    browser.click("Search");
    browser.shows(rowsOf("Records"), "unpaid");
  }

  @Test
  void aTopicIsCreatedAndAlteredAndBothAreAudited() {
    open("#/topics");
    browser.click("Create topic");
    browser.fill("name", MARKUP);
    browser.click("Review");
    browser.click("Create");
    browser.shows(".action .notice", "<img src=x", "not a valid");
    browser.click("Back");
    browser.fill("name", "made");
    browser.fill("partitions", "2");
    browser.review("create");
    browser.click("Review");
    confirm("Create", "Created made");

    browser.click("made");
    browser.click("Settings");
    browser.click("Alter topic");
    browser.fill("retention.ms", "86400000");
    browser.click("Review");
    browser.shows(".action", "-1 (no limit) → 86400000 (1 d)");
    confirm("Alter", "Altered made");
    browser.shows(rowsOf("Settings"), "retention.ms changed 86400000");
    browser.review("settings");
    browser.click("Add partitions");
    browser.click("Review");
    confirm("Add", "made has 3 partitions");

    assertThat(cluster.describe("made")).hasSize(3);
    browser.click("Audit");
    browser.shows(
        "tbody", "http CreateTopic name: \"made\"", "http AlterTopic", "http AddPartitions");
    browser.review("audit");
  }

  @Test
  void aLeaderIsMovedAndItsReplicasAreVerified() {
    var topic = KeyedTopic.create(cluster);
    String next = topic.follower();
    open("#/topics/" + topic.name() + "?partition=0");

    browser.click("Move leader");
    browser.fill("to", next);
    browser.click("Review");
    confirm("Move", next + " leads");

    assertThat(topic.leader()).isEqualTo(next);
    browser.shows(".panel tbody", next + " leads");
    browser.review("partition");
    browser.click("Verify");
    confirm("Verify", "Checked 3 replicas, and found no fault");
  }

  @Test
  void theKeyboardReachesAPanelAndEscapeGivesTheFocusBack() {
    cluster.createTopic("typed", 2, 3);
    open("#/topics/typed");
    browser.rows("Partitions", rows -> rows.hasSize(2));

    browser.tabTo("1");
    browser.press(Keys.ENTER);
    browser.shows(".panel[open] h2", "typed/1");
    browser.tabTo("Verify");
    browser.press(Keys.ENTER);
    browser.shows(".action[open]", "reads all its bytes");
    browser.press(Keys.ESCAPE);
    browser.lacks(".action");
    assertThat(browser.focused()).isEqualTo("Verify");
    browser.press(Keys.ESCAPE);

    browser.lacks(".panel[open]");
    assertThat(browser.focused()).isEqualTo("1");
    assertThat(browser.url()).endsWith("#/topics/typed");
  }

  @Test
  void aSelectionOutlastsARefreshThatWouldChangeItsText() {
    cluster.createTopic("selected", 1, 3);
    open("#/topics/selected");
    browser.shows(".tiles", "Offsets kept 0");
    browser.script("getSelection().selectAllChildren(document.querySelector('.tiles'))");
    Object selected = browser.script("return getSelection().toString()");

    activity.write("selected", 0, "r", 3);
    browser.shows(".freshness", "Paused");

    assertThat(browser.script("return getSelection().toString()"))
        .isEqualTo(selected)
        .asString()
        .contains("Offsets kept");
    browser.script("getSelection().removeAllRanges()");
    browser.shows(".tiles", "Offsets kept 3");
  }

  @Test
  void aLinkToWhatIsNotThereSaysSo() {
    cluster.createTopic("small", 2, 3);

    open("#small/1");
    browser.shows(".panel[open]", "small/1", "healthy");
    browser.go("#small/7");
    browser.shows(".panel[open]", "has no partition 7");
    browser.go("#/topics/small/records?record=0-99");
    browser.shows(".panel[open]", "offset 99");
    browser.go("#/topics/gone");
    browser.shows("main > div > [role=alert]", "gone");
    browser.go("#/groups/nobody");
    browser.shows("main > div > [role=alert]", "nobody");
    browser.go("#/transactions/none");
    browser.shows("main > div > [role=alert]", "No producer has");
    browser.go("#/%zz");
    browser.shows("main > div > [role=alert]", "no such view");
  }

  @Test
  void anotherSiteCanNeitherReadNorActNorFrame() throws IOException {
    HttpServer site =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    String node = "http://" + cluster.config("n2").http();
    byte[] page = "<iframe src='%s/'></iframe>".formatted(node).getBytes(UTF_8);
    site.createContext(
        "/",
        exchange -> {
          try (exchange) {
            exchange.getResponseHeaders().set("Content-Type", "text/html");
            exchange.sendResponseHeaders(200, page.length);
            exchange.getResponseBody().write(page);
          }
        });
    site.start();
    try {
      browser.open("http://other.test:" + site.getAddress().getPort() + "/");
      Object outcomes =
          browser.script(
              """
              const [node] = arguments;
              const create = {method: 'POST', body: '{"name": "forged"}'};
              const attempt = (path, options) => fetch(node + path, options).then((answer) => answer.text(), () => '');
              return Promise.all([
                attempt('/api/topics'),
                attempt('/metrics'),
                attempt('/api/create-topic', {...create, mode: 'no-cors'}),
                attempt('/api/create-topic', {...create, headers: {'Content-Type': 'application/json'}}),
              ]);
              """,
              node);
      assertThat(outcomes).isEqualTo(List.of("", "", "", ""));
      assertThat(browser.errors()).anyMatch(error -> error.contains("frame-ancestors"));
    } finally {
      site.stop(0);
    }

    // The site has pointed its own name at the node.
    browser.open("http://other.test:" + cluster.config("n2").http().getPort() + "/#/topics");
    browser.shows("[role=alert]", "does not know itself as \"other.test");
    assertThat(browser.script("return fetch('/metrics').then((answer) => answer.status)"))
        .isEqualTo(403L);
    assertThat(browser.errors()).allMatch(error -> error.contains("/metrics"));

    open("#/audit?log=access");
    browser.shows(
        "tbody", "POST /api/create-topic The request comes from the page of another site");
    assertThat(refusalOf(() -> cluster.describe("forged")).getReason())
        .isEqualTo(Reason.REASON_UNKNOWN_TOPIC);
  }
}
