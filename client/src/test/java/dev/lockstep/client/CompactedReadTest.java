package dev.lockstep.client;

import static dev.lockstep.client.ClientExamples.bytes;
import static dev.lockstep.client.Prices.FIRST;
import static dev.lockstep.client.Prices.PRICES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.awaitility.Awaitility.await;

import dev.lockstep.client.consumer.Bookmark;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.ResyncRequiredException;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.Header;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Reading a log from which records disappear. */
@Timeout(60)
class CompactedReadTest {
  private static final Duration LONG = Duration.ofSeconds(15);

  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();
  private final Prices prices = new Prices(cluster);
  private final Lockstep client = cluster.connect();
  private final Consumer consumer = newConsumer();

  private Consumer newConsumer() {
    Consumer another = client.consumer().maxPollRecords(1).build();
    another.assign(List.of(FIRST));
    return another;
  }

  private static void assertReads(Consumer consumer, String... entries) {
    for (String entry : entries) {
      assertThat(consumer.poll(LONG)).map(Prices::show).containsExactly(entry);
    }
  }

  private static void assertMustResync(Consumer consumer, long offset) {
    assertThatExceptionOfType(ResyncRequiredException.class)
        .isThrownBy(() -> consumer.poll(LONG))
        .returns(FIRST, ResyncRequiredException::partition)
        .returns(offset, ResyncRequiredException::offset);
  }

  private void pollNothingUntilPosition(long offset) {
    await()
        .pollInSameThread()
        .until(
            () ->
                consumer.poll(Duration.ofMillis(50)).isEmpty()
                    && consumer.position(FIRST) == offset);
  }

  @Test
  void deleteMissedDuringAFailoverIsReportedUntilTheCallerStartsOver() {
    prices.write(0, "tea=1", "jam=1");
    assertReads(consumer, "tea=1", "jam=1");

    cluster.node("n1").kill();
    prices.writeAndCompact("tea", "egg=1");
    cluster.elect(PRICES, 0, "n2");

    assertMustResync(consumer, 2);
    assertMustResync(consumer, 2);
    consumer.seekToBeginning(List.of(FIRST));
    assertReads(consumer, "jam=1", "egg=1");
  }

  @Test
  void newReaderOfAnOldTopicMayReconnectBelowAPurgedTombstone() {
    prices.writeAndCompact("jam=1", "tea=1", "tea", "egg=1");
    cluster.node("n1").feedsUpTo = 1;
    assertReads(consumer, "jam=1");

    cluster.elect(PRICES, 0, "n2");

    assertReads(consumer, "egg=1");
  }

  @Test
  void bookmarkIsCheckedWhereAPlainOffsetIsNot() {
    prices.write(0, "tea=1", "jam=1");
    assertReads(consumer, "tea=1");
    Bookmark saved = Bookmark.parse(consumer.bookmark(FIRST).toString());
    Consumer resumed = newConsumer();
    resumed.seek(saved);
    assertReads(resumed, "jam=1");

    prices.writeAndCompact("tea");

    resumed.seek(saved);
    assertMustResync(resumed, 1);
    resumed.seek(FIRST, saved.offset().orElseThrow());
    assertReads(resumed, "jam=1");
  }

  @Test
  void bookmarkDoesNotFitALaterTopicOfTheSameName() {
    Bookmark saved = consumer.bookmark(FIRST);
    client.admin().deleteTopic(PRICES);
    cluster.ensureTopic(PRICES, 1);

    assertThatExceptionOfType(LockstepException.class)
        .isThrownBy(() -> newConsumer().seek(saved))
        .returns(Reason.UNKNOWN_TOPIC, LockstepException::reason);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "17", "not a bookmark", "CgFh"})
  void textThatIsNoBookmarkIsRefused(String text) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Bookmark.parse(text))
        .withMessageContaining("is not a bookmark");
  }

  @Test
  void positionReachesTheEndThoughTheLastOffsetsAreGone() {
    prices.writeAndCompact("jam=1", "tea=1", "tea");
    assertReads(consumer, "jam=1");

    pollNothingUntilPosition(3);

    assertThat(consumer.bookmark(FIRST).offset()).hasValue(3);
  }

  @Test
  void readerThatHasNothingYetOutlivesATrimAndAPurge() {
    prices.writeAndCompact("tea=1", "tea");
    pollNothingUntilPosition(2);
    assertThat(consumer.bookmark(FIRST).offset()).isEmpty();

    prices.writeAndCompact("jam=1", "jam");
    pollNothingUntilPosition(4);
    prices.writeAndTrim(5, "egg=1", "ham=1");
    assertReads(consumer, "ham=1");

    prices.writeAndTrim(7, "egg=2", "ham=2");
    assertThatExceptionOfType(OffsetOutOfRangeException.class)
        .isThrownBy(() -> consumer.poll(LONG));
  }

  @Test
  void getFindsTheLatestRecordUnlessItIsATombstone() {
    prices.write(0, "tea=1", "jam=1", "jam");
    var headers = List.of(new Header("h", null), new Header("h", new byte[0]));
    var latest = ProducerRecord.of(PRICES, bytes("tea"), new byte[0]).withHeaders(headers);
    client.producer().build().send(latest).join();
    cluster.node("n1").freeze();

    assertThat(client.get(PRICES, bytes("tea")).orElseThrow())
        .returns("tea=", Prices::show)
        .returns(3L, ConsumerRecord::offset)
        .returns(FIRST, ConsumerRecord::topicPartition)
        .returns(headers, ConsumerRecord::headers);
    assertThat(client.get(FIRST, bytes("jam"))).isEmpty();
    assertThat(client.get(PRICES, bytes("egg"))).isEmpty();
  }
}
