package dev.lockstep.client;

import static dev.lockstep.client.ClientExamples.bytes;
import static dev.lockstep.client.Prices.PRICES;
import static dev.lockstep.client.errors.Outcome.NOT_WRITTEN;
import static dev.lockstep.client.errors.Outcome.UNKNOWN;
import static dev.lockstep.client.producer.Condition.endOffset;
import static dev.lockstep.client.producer.Condition.keyAbsent;
import static dev.lockstep.client.producer.Condition.keyOffset;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import dev.lockstep.client.errors.ConditionFailedException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Condition;
import dev.lockstep.client.producer.ConditionalProducer;
import dev.lockstep.client.producer.ProducerRecord;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(60)
class ConditionalProducerTest {
  private static final Executor OWN_THREAD = task -> new Thread(task).start();

  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();
  private final Prices prices = new Prices(cluster);
  private final Lockstep client = cluster.connect();
  private final ConditionalProducer producer = client.producer().buildConditional();
  private final ConditionalProducer shortTimeout =
      client.producer().deliveryTimeout(Duration.ofSeconds(1)).buildConditional();

  private static ProducerRecord price(String key, String value) {
    return ProducerRecord.of(PRICES, key == null ? null : bytes(key), bytes(value));
  }

  private long setTea(String value, Condition condition) {
    return producer.append(price("tea", value), condition).offset();
  }

  private static WriteException assertFails(Runnable append, Reason reason, Outcome outcome) {
    WriteException failure = catchThrowableOfType(WriteException.class, append::run);
    assertThat(failure)
        .returns(reason, WriteException::reason)
        .returns(outcome, WriteException::outcome);
    return failure;
  }

  private ConditionFailedException assertRefused(Condition condition, Outcome outcome) {
    return (ConditionFailedException)
        assertFails(() -> setTea("refused", condition), Reason.CONDITION_FAILED, outcome);
  }

  private void assertLog(String... values) {
    assertThat(cluster.values(PRICES, 0)).containsExactly(values);
  }

  @Test
  void refusalTellsWhatHoldsInsteadAndTheNextAppendGoesThrough() {
    assertThat(assertRefused(keyOffset(0), NOT_WRITTEN).keyOffset()).isEmpty();
    assertThat(setTea("1", keyAbsent())).isZero();
    prices.write(0, "jam=2");

    assertThat(assertRefused(keyAbsent(), NOT_WRITTEN).keyOffset()).hasValue(0);
    assertThat(assertRefused(endOffset(1), NOT_WRITTEN).endOffset()).isEqualTo(2);

    assertThat(setTea("3", keyOffset(0))).isEqualTo(2);
    var both = List.of(price("egg", "4"), price("ham", "5"));
    assertThat(producer.append(both, endOffset(3)).offset()).isEqualTo(3);
    assertLog("1", "2", "3", "4", "5");
    assertThat(cluster.lastProducerId).isEqualTo(1);
  }

  @ParameterizedTest
  @EnumSource(
      names = {
        "OVERLOAD",
        "STORE_AND_REPORT_UNKNOWN",
        "DROP_AND_REPORT_UNKNOWN",
        "LAND_LATE",
        "STORE_AND_HANG_UP"
      })
  void retryIsNotRefusedOnAccountOfItsOwnFirstAttempt(WriteFault fault) {
    cluster.script(fault);

    assertThat(setTea("1", keyAbsent())).isZero();

    cluster.landLateWrites();
    assertLog("1");
  }

  @Test
  void refusedRetryOfAnUnknownAttemptStaysUnknown() {
    cluster.script(
        request -> {
          prices.write(0, "tea=rival");
          cluster.script();
          return WriteFault.LAND_LATE;
        });
    assertRefused(keyAbsent(), UNKNOWN);

    // And rightly so.
    prices.write(0, "tea");
    cluster.landLateWrites();
    assertLog("rival", "", "refused");
  }

  @Test
  void sameBytesAfterAnUnknownOutcomeAreANewAppend() {
    cluster.script(request -> WriteFault.STORE_AND_REPORT_UNKNOWN);
    Runnable append = () -> shortTimeout.append(price("tea", "1"), keyAbsent());
    assertFails(append, Reason.NOT_ENOUGH_REPLICAS, UNKNOWN);

    cluster.script();

    assertFails(append, Reason.CONDITION_FAILED, NOT_WRITTEN);
    assertLog("1");
  }

  @Test
  void attemptsThatFindNoConnectionLeaveNoDoubt() {
    cluster.node("n1").kill();

    assertFails(
        () -> shortTimeout.append(price("tea", "1"), keyAbsent()),
        Reason.NODE_UNAVAILABLE,
        NOT_WRITTEN);
  }

  @Test
  void silenceUntilTheTimeoutLeavesTheOutcomeUnknown() {
    cluster.script(WriteFault.HOLD);

    assertFails(
        () -> shortTimeout.append(price("tea", "1"), keyAbsent()),
        Reason.NODE_UNAVAILABLE,
        UNKNOWN);
  }

  @Test
  void frozenLeaderIsLeftForItsSuccessor() {
    setTea("1", keyAbsent());
    cluster.node("n1").freeze();
    cluster.elect(PRICES, 0, "n2");

    assertThat(setTea("2", keyOffset(0))).isEqualTo(1);

    cluster.landLateWrites();
    assertLog("1", "2");
  }

  @Test
  void expiredIdIsReplacedUnlessAnAttemptIsInDoubt() {
    setTea("1", keyAbsent());
    cluster.expireProducers(PRICES, 0);
    assertThat(setTea("2", keyOffset(0))).isEqualTo(1);

    cluster.script(
        first -> {
          cluster.script(
              retry -> {
                cluster.expireProducers(PRICES, 0);
                return WriteFault.NONE;
              });
          return WriteFault.STORE_AND_REPORT_UNKNOWN;
        });
    assertFails(() -> setTea("3", keyOffset(1)), Reason.PRODUCER_EXPIRED, UNKNOWN);
  }

  @Test
  void appendsFromSeveralThreadsDoNotFenceEachOther() {
    setTea("1", keyAbsent());
    cluster.script(WriteFault.HOLD);
    var slow = CompletableFuture.supplyAsync(() -> setTea("3", keyOffset(0)), OWN_THREAD);
    await().until(() -> cluster.attempts().size() == 2);

    producer.append(price("jam", "2"), keyAbsent());
    cluster.landLateWrites();

    assertThat(slow.join()).isEqualTo(2);
  }

  @Test
  void batchThatCannotGoAsOneIsNotSent() {
    cluster.ensureTopic(PRICES, 2);
    var split = List.of(price("a", "1").withPartition(0), price("b", "1").withPartition(1));
    var large = List.of(price("a", "x".repeat(2 << 20)), price("a", "x".repeat(2 << 20)));

    assertFails(() -> producer.append(split, endOffset(0)), Reason.INVALID_REQUEST, NOT_WRITTEN);
    assertFails(
        () -> producer.append(price(null, "1"), endOffset(0)), Reason.INVALID_REQUEST, NOT_WRITTEN);
    assertFails(() -> producer.append(large, endOffset(0)), Reason.TOO_LARGE, NOT_WRITTEN);
    assertThat(cluster.attempts()).isEmpty();
  }
}
