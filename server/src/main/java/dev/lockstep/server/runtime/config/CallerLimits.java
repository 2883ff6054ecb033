package dev.lockstep.server.runtime.config;

/**
 * What a node lets its callers take.
 *
 * @param nodeConnections of gRPC, for all callers together; one address gets half
 * @param connections for each caller, as are the rest
 * @param calls open at once, streams included
 * @param produceBytesPerSecond unless the caller has a quota of its own; 0 for no limit
 * @param fetchBytesPerSecond the same
 */
public record CallerLimits(
    int nodeConnections,
    int connections,
    int calls,
    int callsPerSecond,
    long produceBytesPerSecond,
    long fetchBytesPerSecond) {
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

  /** With no limit on bytes a second. */
  public CallerLimits(int nodeConnections, int connections, int calls, int callsPerSecond) {
    this(nodeConnections, connections, calls, callsPerSecond, 0, 0);
  }

  /** On all of Kafka's listeners together, beside those of gRPC. One address gets half. */
  public int kafkaConnections() {
    return nodeConnections / 2;
  }
}
