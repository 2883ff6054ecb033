package dev.lockstep.server.runtime.config;

import dev.lockstep.statemachine.replica.CommandLevels;
import java.util.Objects;

/**
 * What a node runs.
 *
 * @param level the highest of the {@link CommandLevels} that it knows
 */
public record Release(String version, int level) {
  public static final Release THIS =
      new Release(
          Objects.requireNonNullElse(
              Release.class.getPackage().getImplementationVersion(), "unpackaged"),
          CommandLevels.LATEST);
}
