package dev.lockstep.server.runtime.diagnostics;

import java.util.Optional;
import java.util.function.Supplier;

/** What only the program that has started a node knows. Neither text may hold a record. */
public record ProcessDetails(Optional<String> settings, Optional<Supplier<String>> recentLog) {
  /** For a node that runs within another program. */
  public static final ProcessDetails NONE = new ProcessDetails(Optional.empty(), Optional.empty());
}
