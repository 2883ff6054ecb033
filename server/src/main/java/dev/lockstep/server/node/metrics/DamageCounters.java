package dev.lockstep.server.node.metrics;

import dev.lockstep.internal.state.Damage;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.runtime.metrics.Instruments;
import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;

/** Counts findings and repairs as they happen: most damage is repaired between two scrapes. */
final class DamageCounters {
  private final Map<Damage.Kind, CounterDataPoint> found;
  private final CounterDataPoint repairs;

  /** By group. It outlasts a salvage, after which the same damage is not news. */
  private Map<Long, Damage.Kind> counted = Map.of();

  DamageCounters(Instruments instruments) {
    found =
        instruments.counters(
            "lockstep_damage_found_total",
            "Times that a replica of this node was found damaged, or to differ from others.",
            "kind",
            EnumSet.complementOf(EnumSet.of(Damage.Kind.UNRECOGNIZED)));
    repairs = instruments.counter("lockstep_repairs_total", "Damaged replicas that were repaired.");
  }

  void follow(ReplicaHealth health) {
    health.changed().listen(() -> countChanges(health));
    countChanges(health);
  }

  private synchronized void countChanges(ReplicaHealth health) {
    var current = new HashMap<Long, Damage.Kind>();
    for (long group : health.troubledGroups()) {
      health.of(group).ifPresent(trouble -> current.put(group, trouble.damage().getKind()));
    }
    current.forEach(
        (group, kind) -> {
          CounterDataPoint counter = found.get(kind);
          if (counter != null && counted.get(group) != kind) {
            counter.inc();
          }
        });
    counted.forEach(
        (group, kind) -> {
          // One that wins its dispute needed no repair, and one that is deleted leaves no trace.
          if (!current.containsKey(group)
              && kind != Damage.Kind.DISPUTED
              && health.lastRepair(group).isPresent()) {
            repairs.inc();
          }
        });
    counted = current;
  }
}
