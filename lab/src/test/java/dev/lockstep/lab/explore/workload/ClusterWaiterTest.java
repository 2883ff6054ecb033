package dev.lockstep.lab.explore.workload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.lab.support.LabException;
import io.grpc.Status;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class ClusterWaiterTest {
  private final AtomicInteger slowWaits = new AtomicInteger();

  @Test
  void aClusterThatIsStuckOnAQuietMachineHasFailed() {
    ClusterWaiter waiter = waiter(0.9);

    assertThatThrownBy(() -> waiter.until("a leader", ClusterWaiterTest::refuse))
        .isInstanceOf(NoProgressException.class)
        .hasMessageContainingAll("a leader", "no majority");
  }

  @Test
  void onABusyMachineItHasNeitherFailedNorPassed() {
    ClusterWaiter waiter = waiter(0.1);

    assertThatThrownBy(() -> waiter.until("a leader", ClusterWaiterTest::refuse))
        .isInstanceOf(LabException.class)
        .hasMessageContaining("too busy");
  }

  @Test
  void aWaitThatRunsLongHoldsOtherSchedulesBackUntilItEnds() {
    assertThat(waiter(0.9).forCall("quiet", () -> slowWaits.get() == 1 || refuse())).isTrue();
    assertThat(slowWaits).hasValue(0);
  }

  private ClusterWaiter waiter(double cpuShare) {
    return new ClusterWaiter(
        new ClusterWaiter.Limits(
            Duration.ofMillis(1), Duration.ofMillis(200), slowWaits, () -> cpuShare),
        () -> false);
  }

  private static boolean refuse() {
    throw Status.UNAVAILABLE.withDescription("no majority").asRuntimeException();
  }
}
