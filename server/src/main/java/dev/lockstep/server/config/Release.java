package dev.lockstep.server.config;

import dev.lockstep.statemachine.replica.Levels;
import java.util.Objects;

/**
 * What a node runs.
 *
 * @param level the highest of the {@link Levels} that it knows
 */
public record Release(String version, int level) {
  public static final Release THIS =
      new Release(
          Objects.requireNonNullElse(
              Release.class.getPackage().getImplementationVersion(), "unpackaged"),
          Levels.LATEST);
}
