package dev.lockstep.lab.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.lab.host.Equipment;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class EpisodesTest {
  private static final EnumSet<Equipment> ALL = EnumSet.allOf(Equipment.class);

  @Test
  void theSeedAloneDecidesTheSchedule() {
    assertThat(schedule(7, ALL)).isEqualTo(schedule(7, ALL)).isNotEqualTo(schedule(8, ALL));
  }

  @Test
  void everyKindComesUpEarly() {
    assertThat(kinds(ALL).limit(Fault.Kind.values().length))
        .containsExactlyInAnyOrder(Fault.Kind.values());
  }

  @Test
  void withoutEquipmentOnlyFaultsThatNeedNoneComeUp() {
    assertThat(kinds(Set.of()).distinct())
        .containsExactlyInAnyOrder(
            Fault.Kind.KILL,
            Fault.Kind.KILL_ALL,
            Fault.Kind.PAUSE,
            Fault.Kind.TORN_TAIL,
            Fault.Kind.MOVE_LEADERSHIP,
            Fault.Kind.RESIZE,
            Fault.Kind.WIPE,
            Fault.Kind.ROLL_BACK,
            Fault.Kind.FLIP_BYTES,
            Fault.Kind.EVICT);
  }

  private static Stream<Fault.Kind> kinds(Set<Equipment> equipment) {
    return schedule(1, equipment).stream().flatMap(e -> e.faults().stream()).map(Fault::kind);
  }

  private static List<Episodes.Episode> schedule(long seed, Set<Equipment> equipment) {
    return Stream.generate(new Episodes(seed, equipment)::next).limit(30).toList();
  }
}
