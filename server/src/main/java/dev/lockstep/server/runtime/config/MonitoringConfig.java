package dev.lockstep.server.runtime.config;

/**
 * How much a node tells about itself.
 *
 * @param maxLagSeries for how many partitions of groups, and for how many topics of groups, the
 *     node exports lag
 */
public record MonitoringConfig(int maxLagSeries) {
  public static final MonitoringConfig DEFAULT = new MonitoringConfig(1000);

  /**
   * Throws {@link IllegalArgumentException}, worded for the operator, if the values cannot work.
   */
  public MonitoringConfig {
    Tuning.requireAtLeast("max-lag-series", maxLagSeries, 0, "");
  }
}
