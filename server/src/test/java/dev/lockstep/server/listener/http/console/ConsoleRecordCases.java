package dev.lockstep.server.listener.http.console;

import static dev.lockstep.server.KeyedTopic.keyed;
import static dev.lockstep.server.PlainCalls.record;
import static dev.lockstep.server.listener.http.console.Browser.rowsOf;
import static dev.lockstep.server.listener.http.console.InBrowser.MARKUP;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Header;
import dev.lockstep.api.v1.Record;
import dev.lockstep.server.KeyedTopic;
import org.junit.jupiter.api.Test;

/** The view of a topic's records. */
abstract class ConsoleRecordCases extends WithConsole {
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
}
