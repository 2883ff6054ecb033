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
    int free = (int) Math.min(limit, Integer.MAX_VALUE) - RESERVED;
    int http = Math.min(free / 8, 1024);
    int peer = Math.min(free / 8, 512);
    // The node dials about as many connections as its peers do.
    int dialled = peer;
    return new DescriptorBudget(free - http - peer - dialled, http, peer);
  }

  /** The sockets of gRPC, and if it is served as many of Kafka's protocol. */
  public int ofEachProtocol(boolean withKafka) {
    return withKafka ? clients / 2 : clients;
  }

  /**
   * How many of gRPC's sockets may be clients' connections. The rest are for handshakes, and for
   * other nodes.
   */
  public static int grpcConnectionsIn(int sockets) {
    return sockets - Math.min(sockets / 4, 512);
  }
}
