package dev.lockstep.client;

import static dev.lockstep.client.ClientExamples.bytes;
import static dev.lockstep.client.Prices.PRICES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import dev.lockstep.client.consumer.TableView;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.wire.KeyPartitioner;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

@Timeout(60)
class TableViewTest {
  private static final Duration LONG = Duration.ofSeconds(15);

  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();
  private final Prices prices = new Prices(cluster);
  private final Lockstep client = cluster.connect(Duration.ofSeconds(2));
  private final TableView view = client.consumer().buildTableView(PRICES);

  private List<String> shown() {
    return view.toMap().values().stream().map(Prices::show).sorted().toList();
  }

  private void assertCatchesUpTo(String... entries) {
    view.awaitCaughtUp(LONG);
    assertThat(shown()).containsExactly(entries);
  }

  private void assertStaysBehind() {
    assertThat(failureOf(() -> view.awaitCaughtUp(Duration.ofMillis(300))).reason())
        .isEqualTo(Reason.TIMED_OUT);
  }

  private static LockstepException failureOf(Runnable call) {
    return catchThrowableOfType(LockstepException.class, call::run);
  }

  @Test
  void followsChangesDeletesAndAddedPartitions() {
    assertCatchesUpTo();
    prices.write(0, "tea=1", "jam=1", "tea=2", "egg=1", "jam");
    assertCatchesUpTo("egg=1", "tea=2");

    cluster.ensureTopic(PRICES, 2);
    prices.write(1, "ham=1");

    assertCatchesUpTo("egg=1", "ham=1", "tea=2");
    assertThat(view.get(bytes("ham")).map(Prices::show)).contains("ham=1");
    assertThat(view.toMap()).containsKey(ByteBuffer.wrap(bytes("ham")));
    assertThat(view.get(bytes("jam"))).isEmpty();
    assertThat(view.resyncs()).isZero();
  }

  @Test
  void keyInSeveralPartitionsComesFromTheOneThatItChooses() {
    cluster.ensureTopic(PRICES, 5);
    for (int partition = 0; partition < 5; partition++) {
      prices.write(partition, "tea=" + partition, "jam=" + partition);
    }

    assertCatchesUpTo("jam=" + homeOf("jam"), "tea=" + homeOf("tea"));
  }

  private static int homeOf(String key) {
    return KeyPartitioner.partitionOf(ByteBuffer.wrap(bytes(key)), 5);
  }

  @Test
  void afterAMissedDeleteTheOldMapStandsUntilTheNewOneIsWhole() {
    prices.write(0, "tea=1", "jam=1", "egg=1");
    assertCatchesUpTo("egg=1", "jam=1", "tea=1");

    // The new copy gets past the old one's position, but not to the only record left of egg.
    synchronized (cluster) {
      cluster.node("n1").feedsUpTo = 5;
      prices.writeAndCompact("tea", "ham=1", "egg=2");
    }
    await().until(() -> view.resyncs() == 1);
    assertStaysBehind();
    assertThat(shown()).containsExactly("egg=1", "jam=1", "tea=1");

    cluster.node("n1").feedsUpTo = Long.MAX_VALUE;
    assertCatchesUpTo("egg=2", "ham=1", "jam=1");
  }

  @Test
  void viewThatATrimOvertakesStartsOver() {
    prices.write(0, "tea=1");
    assertCatchesUpTo("tea=1");

    prices.writeAndTrim(2, "jam=1", "egg=1");

    assertCatchesUpTo("egg=1");
    assertThat(view.resyncs()).isEqualTo(1);
  }

  @Test
  void outageIsVisibleWhileItLastsAndReadsGoOn() {
    prices.write(0, "tea=1");
    assertCatchesUpTo("tea=1");

    cluster.elect(PRICES, 0, "");
    await().until(() -> view.failure().isPresent());
    assertThat(view.failure().orElseThrow().reason()).isEqualTo(Reason.NO_LEADER);
    assertThat(shown()).containsExactly("tea=1");

    cluster.elect(PRICES, 0, "n2");
    await().until(() -> view.failure().isEmpty());
  }

  @Test
  void deletedTopicStopsTheViewForGood() {
    assertCatchesUpTo();

    cluster.deleteTopic(PRICES);
    cluster.ensureTopic(PRICES, 2);

    await().until(() -> view.failure().isPresent());
    assertThat(failureOf(() -> view.get(bytes("tea"))).reason()).isEqualTo(Reason.UNKNOWN_TOPIC);
    assertThat(failureOf(() -> view.awaitCaughtUp(LONG)).reason()).isEqualTo(Reason.UNKNOWN_TOPIC);
  }

  @Test
  void closingTheClientStopsTheView() {
    client.close();

    await().until(() -> view.failure().isPresent());
    assertThat(failureOf(view::toMap).reason()).isEqualTo(Reason.CLOSED);
  }
}
