package dev.lockstep.lab.explore.workload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.lab.host.LabException;
import io.grpc.Status;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class PatienceTest {
  private final AtomicInteger runningLong = new AtomicInteger();

  @Test
  void aClusterThatIsStuckOnAQuietMachineHasFailed() {
    Patience patience = patience(0.9);

    assertThatThrownBy(() -> patience.until("a leader", PatienceTest::refuse))
        .isInstanceOf(NoProgressException.class)
        .hasMessageContainingAll("a leader", "no majority");
  }

  @Test
  void onABusyMachineItHasNeitherFailedNorPassed() {
    Patience patience = patience(0.1);

    assertThatThrownBy(() -> patience.until("a leader", PatienceTest::refuse))
        .isInstanceOf(LabException.class)
        .hasMessageContaining("too busy");
  }

  @Test
  void aWaitThatRunsLongHoldsOtherSchedulesBackUntilItEnds() {
    assertThat(patience(0.9).forCall("quiet", () -> runningLong.get() == 1 || refuse())).isTrue();
    assertThat(runningLong).hasValue(0);
  }

  private Patience patience(double processorShare) {
    return new Patience(
        new Patience.Limits(
            Duration.ZERO, Duration.ofMillis(200), runningLong, () -> processorShare),
        () -> false);
  }

  private static boolean refuse() {
    throw Status.UNAVAILABLE.withDescription("no majority").asRuntimeException();
  }
}
