package dev.lockstep.server.listener.http.console;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.listener.http.console.Browser.rowsOf;
import static dev.lockstep.server.listener.http.console.InBrowser.MARKUP;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.PlainCalls;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The views of the cluster and its topics, and their actions. */
abstract class ConsoleTopicCases extends WithConsole {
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
    browser.confirm("Create", "Created made");

    browser.click("made");
    browser.click("Settings");
    browser.click("Alter topic");
    browser.fill("retention.ms", "86400000");
    browser.click("Review");
    browser.shows(".action", "-1 (no limit) → 86400000 (1 d)");
    browser.confirm("Alter", "Altered made");
    browser.shows(rowsOf("Settings"), "retention.ms changed 86400000");
    browser.review("settings");
    browser.click("Add partitions");
    browser.click("Review");
    browser.confirm("Add", "made has 3 partitions");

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
    browser.confirm("Move", next + " leads");

    assertThat(topic.leader()).isEqualTo(next);
    browser.shows(".panel tbody", next + " leads");
    browser.review("partition");
    browser.click("Verify");
    browser.confirm("Verify", "Checked 3 replicas, and found no fault");
  }
}
