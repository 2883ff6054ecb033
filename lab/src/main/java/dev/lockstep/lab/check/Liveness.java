package dev.lockstep.lab.check;

import dev.lockstep.lab.history.History;
import java.util.stream.Stream;

/** Whether the cluster came back. */
final class Liveness {
  private Liveness() {}

  static Stream<String> stuck(History history) {
    return history.recoveries().stream()
        .filter(recovery -> !recovery.happened())
        .map(
            recovery ->
                "Waited in vain for %s, from %s ms to %s ms."
                    .formatted(recovery.what(), recovery.from(), recovery.to()));
  }
}
