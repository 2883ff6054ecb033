package dev.lockstep.lab.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.lab.host.Capability;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FaultGeneratorTest {
  private static final EnumSet<Capability> ALL = EnumSet.allOf(Capability.class);

  @Test
  void theSeedAloneDecidesTheSchedule() {
    assertThat(schedule(7, ALL)).isEqualTo(schedule(7, ALL)).isNotEqualTo(schedule(8, ALL));
  }

  @Test
  void everyKindComesUpEarly() {
    assertThat(kinds(ALL).limit(ChaosFault.FaultType.values().length))
        .containsExactlyInAnyOrder(ChaosFault.FaultType.values());
  }

  @Test
  void withoutCapabilitiesOnlyFaultsThatNeedNoneComeUp() {
    assertThat(kinds(Set.of()).distinct())
        .containsExactlyInAnyOrder(
            ChaosFault.FaultType.KILL,
            ChaosFault.FaultType.KILL_ALL,
            ChaosFault.FaultType.PAUSE,
            ChaosFault.FaultType.TORN_TAIL,
            ChaosFault.FaultType.MOVE_LEADERSHIP,
            ChaosFault.FaultType.RESIZE,
            ChaosFault.FaultType.WIPE,
            ChaosFault.FaultType.ROLL_BACK,
            ChaosFault.FaultType.FLIP_BYTES,
            ChaosFault.FaultType.EVICT);
  }

  private static Stream<ChaosFault.FaultType> kinds(Set<Capability> capabilities) {
    return schedule(1, capabilities).stream()
        .flatMap(e -> e.faults().stream())
        .map(ChaosFault::kind);
  }

  private static List<FaultGenerator.Episode> schedule(long seed, Set<Capability> capabilities) {
    return Stream.generate(new FaultGenerator(seed, capabilities)::next).limit(30).toList();
  }
}
