package dev.lockstep.statemachine.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Multiset;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.lockstep.statemachine.compaction.CompactionGate;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** {@code -Dseed=N} repeats one run, and {@code -Dseeds=N} makes so many from there. */
@Execution(ExecutionMode.CONCURRENT)
class SimulationTest {
  /** Fixed runs start here, because this seed and the next reach rare cases with little data. */
  private static final long FIRST_FIXED_SEED = 4;

  private static final long LAST_FIXED_SEED = 23;

  @TempDir Path root;

  private final Multiset<CoveragePoint> covered = EnumMultiset.create(CoveragePoint.class);

  @Test
  void everyInvariantHoldsThroughRandomEvents() throws IOException {
    long first = Long.getLong("seed", new Random().nextInt(1 << 30));
    int runs = Integer.getInteger("seeds", 1);
    System.out.printf("Simulating %s runs from seed %s%n", runs, first);
    for (long seed = first; seed < first + runs; seed++) {
      run(seed, CompactionGate.EVERY_MEMBER);
    }
    System.out.println(covered);

    assertThat(covered).contains(CoveragePoint.ROUND_ENDED);
  }

  /** The seeds are fixed, because chance could leave out something rare. */
  @Test
  void runsReachEveryCoveragePoint() throws IOException {
    int points = CoveragePoint.values().length;
    for (long seed = FIRST_FIXED_SEED;
        seed <= LAST_FIXED_SEED && covered.elementSet().size() < points;
        seed++) {
      run(seed, CompactionGate.EVERY_MEMBER);
    }

    assertThat(covered.elementSet()).containsExactlyInAnyOrder(CoveragePoint.values());
  }

  @Test
  void aGateThatSettlesForAMajorityIsNoticed() {
    assertNoticed(
        (snapshot, given, membership) -> {
          long agreeing = given.stream().filter(a -> a.getSnapshot().equals(snapshot)).count();
          return CompactionGate.EVERY_MEMBER
              .refusalReason(snapshot, given, membership)
              .filter(refusalReason -> 2 * agreeing <= CompactionGate.members(membership).size());
        });
  }

  @Test
  void aGateThatIgnoresWhatWasAcknowledgedIsNoticed() {
    assertNoticed(
        (snapshot, given, membership) ->
            CompactionGate.EVERY_MEMBER.refusalReason(
                snapshot,
                given.stream().map(a -> a.toBuilder().setSnapshot(snapshot).build()).toList(),
                membership));
  }

  @Test
  void aGateThatForgetsDepartingMembersIsNoticed() {
    assertNoticed(
        (snapshot, given, membership) ->
            CompactionGate.EVERY_MEMBER.refusalReason(
                snapshot, given, membership.toBuilder().clearOldVoters().build()));
  }

  private void assertNoticed(CompactionGate broken) {
    assertThatThrownBy(
            () -> {
              for (long seed = FIRST_FIXED_SEED + 1; seed <= LAST_FIXED_SEED; seed++) {
                run(seed, broken);
              }
            })
        .hasMessageContainingAll("-Dseed=", Invariant.NOTHING_PASSES_THE_GATE_EARLY.name());
  }

  private void run(long seed, CompactionGate gate) throws IOException {
    Path directory = Files.createDirectory(root.resolve("seed-" + seed));
    Simulation.run(seed, directory, gate, covered);
    MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
  }
}
