package dev.lockstep.server.runtime.config;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/**
 * How many sockets each port may have accepted at once, so that together they leave storage the
 * descriptors that it needs. A node that cannot open a file has to stop.
 */
public record DescriptorBudget(int clients, int http, int peer) {
  private static final int LEAST_LIMIT = 1024;

  /** 512 for RocksDB's tables, 99 for event loops, and the rest for the journal and the JVM. */
  private static final int RESERVED = 832;

  /** Throws {@link StartupException} if the process may open too few files to run a node. */
  public static DescriptorBudget ofProcess() {
    long limit =
        ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
            ? unix.getMaxFileDescriptorCount()
            : -1;
    return of(limit < 0 ? Integer.MAX_VALUE : limit);
  }

  static DescriptorBudget of(long limit) {
    if (limit < LEAST_LIMIT) {
      throw new StartupException(
          "This process may open %s files, and a node needs at least %s. Raise the limit with ulimit -n, or LimitNOFILE under systemd."
              .formatted(limit, LEAST_LIMIT));
    }
    // One share is left over, for the connections that the node dials.
    int share = (int) (Math.min(limit, Integer.MAX_VALUE) - RESERVED) / 8;
    return new DescriptorBudget(5 * share, Math.min(share, 1024), Math.min(share, 512));
  }
}
