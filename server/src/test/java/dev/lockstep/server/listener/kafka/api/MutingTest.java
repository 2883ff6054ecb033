package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.lockstep.server.security.ByteRate;
import dev.lockstep.server.security.ByteRates;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The caller owes a minute. */
class MutingTest {
  private final AtomicLong nanos = new AtomicLong();
  private final AtomicLong limit = new AtomicLong(1000);
  private final ByteRate rate = ByteRates.of(limit::get, nanos::get);

  @BeforeEach
  void runUpADebt() {
    rate.charge(61_000);
  }

  @AfterEach
  void endTimers() {
    limit.set(0);
  }

  @Test
  void nothingIsOwedFromTheMomentThatTheQuotaIsGone() {
    Muting connection = connect();
    assertThat(connection.owes(rate)).isTrue();

    limit.set(0);

    assertThat(connection.owes(rate)).isFalse();
  }

  @Test
  void aConnectionThatIsClosedAfterItsWaitLeavesItsTurnToOneOther() {
    Muting refused = connect();
    assertThat(refused.admitsWrite(rate)).isFalse();
    rate.charge(600_000);
    nanos.addAndGet(Duration.ofMinutes(1).toNanos());
    await().atMost(PATIENCE).until(() -> !refused.owes(rate));

    assertThatThrownBy(() -> refused.admitsWrite(rate)).isInstanceOf(ProtocolViolation.class);
    assertThat(connect().admitsWrite(rate)).isTrue();
    assertThatThrownBy(() -> refused.admitsWrite(rate)).isInstanceOf(ProtocolViolation.class);
    assertThat(connect().admitsWrite(rate)).isFalse();
  }

  private Muting connect() {
    var connection = new Muting();
    connection.begin(rate);
    return connection;
  }
}
