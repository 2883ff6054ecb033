package dev.lockstep.server.listener.http.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.server.KeyedTopic;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/**
 * The limits that the page keeps, at their values. {@code lab limits} runs those that the node
 * keeps.
 */
abstract class ConsoleLimitCases extends WithConsole {
  private static final Duration REFRESH = Duration.ofSeconds(3);
  private static final Duration SECOND = Duration.ofSeconds(1);
  private static final int PAGE = 50;
  private static final int KEPT = 500;

  @Test
  void aViewIsRefreshedAfter3Seconds() {
    cluster.createTopic("refreshed", 1, 3);
    PageClock clock = openWithClock("#/topics/refreshed");
    browser.shows(".tiles", "Offsets kept 0");
    activity.write("refreshed", 0, "r", 3);

    clock.awaitTimer(REFRESH);
    clock.advance(REFRESH.minusMillis(1));
    browser.shows(".tiles", "Offsets kept 0");
    clock.advance(Duration.ofMillis(1));

    browser.shows(".tiles", "Offsets kept 3");
    clock.awaitTimer(REFRESH);
  }

  @Test
  void aTailShows50OfEachSecondAndKeeps500WhileANodeStopsAndReturns() {
    var topic = KeyedTopic.create(cluster);
    topic.moveLeaderTo(NODE);
    PageClock clock = openWithClock("#/topics/" + topic.name() + "/records?start=tail");

    tailOneSecond(clock, topic, 1, PAGE);
    assertThat(browser.texts(".notice")).isEmpty();
    cluster.stop("n3");
    try {
      for (int second = 2; second <= KEPT / PAGE; second++) {
        tailOneSecond(clock, topic, second, PAGE + 1);
      }
    } finally {
      cluster.startAll();
    }
    tailOneSecond(clock, topic, KEPT / PAGE + 1, PAGE + 1);

    browser.shows("search-results", "some are left out");
    browser.rows("Records", rows -> rows.last().asString().contains(" s2-1 "));
  }

  private void tailOneSecond(PageClock clock, KeyedTopic topic, int second, int records) {
    String prefix = "s" + second + "-";
    clock.awaitTimer(SECOND);
    activity.write(topic.name(), 0, prefix, records);
    clock.advance(SECOND);
    browser.rows(
        "Records",
        rows ->
            rows.hasSize(Math.min(KEPT, second * PAGE))
                .first()
                .asString()
                .contains(prefix + (records - 1)));
  }

  @Test
  void aSearchKeepsItsLast500Records() {
    cluster.createTopic("kept", 1, 3);
    activity.write("kept", 0, "r", KEPT + 1);
    open("#/topics/kept/records?start=oldest");

    for (int shown = PAGE; shown <= KEPT; shown += PAGE) {
      browser.shows("search-results", "Showing " + shown + " of");
      browser.click("Load more");
    }

    browser.shows("search-results", "Showing 500 of 501 read. That is all.");
    browser.rows("Records", rows -> rows.hasSize(KEPT).first().asString().contains(" r1 "));
  }

  /** A node ends a step after a second. Here each is cut to one record, so that 30 are quick. */
  @Test
  void aSearchStopsAfter30Steps() {
    cluster.createTopic("stepped", 1, 3);
    activity.write("stepped", 0, "hay", 61);
    open("#/topics/stepped");
    browser.script(
        """
        const realFetch = fetch;
        window.fetch = async (path, options) => {
          if (path !== 'api/search') return realFetch(path, options);
          const request = JSON.parse(options.body);
          const from = request.ranges?.[0].from ?? 0;
          const body = JSON.stringify({...request, ranges: [{from, to: from + 1}]});
          const result = await (await realFetch(path, {...options, body})).json();
          return Response.json({...result, rest: [{from: from + 1}]});
        };
        """);

    browser.go("#/topics/stepped/records?text=needle");

    browser.shows("search-results", "Showing 0 of 30 read. There is more.");
    browser.click("Load more");
    browser.shows("search-results", "Showing 0 of 60 read. There is more.");
  }

  @Test
  void aVerificationMayTake30SecondsForEachPartition() {
    cluster.createTopic("awaited", 2, 3);
    PageClock clock = openWithClock("#/topics/awaited");
    browser.script(
        """
        const realFetch = fetch;
        window.fetch = async (path, options) => {
          if (path === 'api/verify') await new Promise((resume) => setTimeout(resume, 30_000));
          return realFetch(path, options);
        };
        """);
    browser.shows("h1", "awaited");
    browser.click("Verify");
    browser.shows(".action[open]", "reads all its bytes");
    browser.click("Verify");

    for (int partition = 0; partition < 2; partition++) {
      clock.awaitTimer(Duration.ofSeconds(30));
      clock.awaitTimer(REFRESH);
      clock.advance(Duration.ofSeconds(30));
    }

    browser.shows(".action .notice", "Checked 6 replicas, and found no fault");
  }

  private PageClock openWithClock(String link) {
    open("#/topics");
    browser.shows("h1", "Topics");
    PageClock clock = PageClock.stopIn(browser);
    browser.go(link);
    return clock;
  }
}
