package dev.lockstep.client.consumer;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GroupHeartbeatTest {
  /** The third node is asked after two delays, and its attempt is given up after eight more. */
  @ParameterizedTest
  @CsvSource({"500, 10000", "2000, 10000", "2500, 10000", "1500, 6000", "3000, 30000"})
  void everyNodeIsAskedAgainWithinTheLeaseIfTheCoordinatorFreezes(int intervalMs, int sessionMs) {
    Duration interval = Duration.ofMillis(intervalMs);
    Duration session = Duration.ofMillis(sessionMs);

    Duration hedgeDelay = GroupHeartbeat.hedgeDelay(interval, session);

    assertThat(interval.plus(hedgeDelay.multipliedBy(2 + 8))).isLessThan(session);
  }
}
