package dev.lockstep.server.runtime.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class DescriptorBudgetTest {
  @Test
  void theLimitOfTheSystemdUnitHasRoomForTheDefaults() {
    DescriptorBudget budget = DescriptorBudget.of(65_536);

    assertThat(budget.clients()).isGreaterThan(2 * CallerLimits.DEFAULT.nodeConnections());
    assertThat(DescriptorBudget.of(Long.MAX_VALUE).clients()).isGreaterThan(budget.clients());
  }

  @Test
  void aLimitThatStorageAloneCouldReachIsRefused() {
    assertThatThrownBy(() -> DescriptorBudget.of(512))
        .isInstanceOf(StartupException.class)
        .hasMessageContainingAll("512 files", "at least 1024", "ulimit -n");
  }
}
