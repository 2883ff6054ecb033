package dev.lockstep.server.listener.http.console;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.listener.http.console.Browser.rowsOf;
import static dev.lockstep.server.listener.http.console.InBrowser.MARKUP;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The views of groups and transactions, and their actions. */
abstract class ConsoleGroupCases extends WithConsole {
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
    browser.confirm("Reset", "Reset auditors in 1 partition");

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
    browser.confirm("Abort", "The transaction is aborted");

    browser.shows(".heading", "idle");
    browser.go("#/topics/payments/records");
    browser.shows("search-results", "No record was found");
    browser.click("Uncommitted too");
    browser.click("Search");
    browser.shows(rowsOf("Records"), "unpaid");
  }
}
