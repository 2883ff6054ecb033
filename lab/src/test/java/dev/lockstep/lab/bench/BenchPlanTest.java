package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.BenchSystem.KAFKA;
import static dev.lockstep.lab.bench.BenchSystem.KAFKA_FSYNC;
import static dev.lockstep.lab.bench.BenchSystem.LOCKSTEP;
import static dev.lockstep.lab.bench.BenchSystem.LOCKSTEP_KAFKA;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class BenchPlanTest {
  @Test
  void eachWorkloadComesFromExactlyOneExperiment() {
    for (Workload workload : Workload.values()) {
      assertThat(briefPlan(workload).experiments(Experiment.Type.values()))
          .as("%s", workload)
          .hasSize(1);
    }
  }

  @Test
  void aBriefPlanKeepsTheSystemsThatATargetCompares() {
    BenchPlan plan = briefPlan(Workload.values());

    assertThat(plan.systemsFor(Latency.PACED))
        .containsExactly(LOCKSTEP, LOCKSTEP_KAFKA, KAFKA_FSYNC, KAFKA);
    assertThat(plan.systemsFor(Stalls.LEADER)).containsExactly(LOCKSTEP, KAFKA_FSYNC);
    assertThat(plan.systemsFor(ManyPartitions.TEN_THOUSAND)).containsExactly(LOCKSTEP, KAFKA);
  }

  @Test
  void aUsersOwnClusterIsNeitherOverloadedNorWiped() {
    assertThat(BenchPlan.needingOnlyClients())
        .contains(Workload.BULK_12)
        .doesNotContain(Workload.OVERLOAD_12, Workload.CATCH_UP, Workload.CPU_500);
  }

  private static BenchPlan briefPlan(Workload... workloads) {
    return new BenchPlan(
        Set.of(workloads),
        List.of(LOCKSTEP, LOCKSTEP_KAFKA, KAFKA_FSYNC, KAFKA),
        1,
        Duration.ofSeconds(1),
        Duration.ZERO,
        /* brief= */ true);
  }
}
