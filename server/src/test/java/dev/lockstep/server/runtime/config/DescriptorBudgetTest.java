package dev.lockstep.server.runtime.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DescriptorBudgetTest {
  @Test
  void theLimitOfTheSystemdUnitHasRoomForTheDefaults() {
    DescriptorBudget budget = DescriptorBudget.of(65_536);

    assertThat(budget.clients()).isGreaterThan(2 * CallerLimits.DEFAULT.nodeConnections());
    assertThat(DescriptorBudget.of(Long.MAX_VALUE).clients()).isGreaterThan(budget.clients());
  }

  @ParameterizedTest
  @CsvSource({"1024, 90, 45", "20000, 16608, 8048", "65536, 62144, 30816"})
  void clientsGetWhatTheOtherPortsDoNotNeed(int limit, int alone, int besideKafka) {
    DescriptorBudget budget = DescriptorBudget.of(limit);

    assertThat(DescriptorBudget.grpcConnectionsIn(budget.ofEachProtocol(false))).isEqualTo(alone);
    assertThat(DescriptorBudget.grpcConnectionsIn(budget.ofEachProtocol(true)))
        .isEqualTo(besideKafka);
    assertThat(limit - budget.clients() - budget.http() - 2 * budget.peer())
        .as("descriptors for storage and the JVM")
        .isEqualTo(832);
  }

  @Test
  void aLimitThatStorageAloneCouldReachIsRefused() {
    assertThatThrownBy(() -> DescriptorBudget.of(512))
        .isInstanceOf(StartupException.class)
        .hasMessageContainingAll("512 files", "at least 1024", "ulimit -n");
  }
}
