package dev.lockstep.server.runtime.config;

/**
 * What a node lets its callers take.
 *
 * @param nodeConnections for all callers together; one address gets half
 * @param connections for each caller, as are the rest
 * @param calls open at once, streams included
 */
public record CallerLimits(int nodeConnections, int connections, int calls, int callsPerSecond) {
  public static final CallerLimits DEFAULT = new CallerLimits(16_384, 2048, 8192, 50_000);

  /**
   * Throws {@link IllegalArgumentException}, worded for the operator, if the values cannot work.
   */
  public CallerLimits {
    Tuning.requireAtLeast("max-connections", nodeConnections, 16, "");
    Tuning.requireAtLeast("caller-connections", connections, 1, "");
    Tuning.requireAtLeast("caller-calls", calls, 8, "");
    Tuning.requireAtLeast("caller-rate", callsPerSecond, 10, "");
  }
}
