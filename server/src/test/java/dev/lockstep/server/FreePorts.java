package dev.lockstep.server;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Loopback ports from a block that this JVM alone uses, since test classes run in several. They lie
 * below the ephemeral range, so that no outgoing connection takes a stopped node's port.
 */
final class FreePorts {
  private static final int FIRST = 10_000;
  private static final int BLOCK = 500;
  private static final int BLOCKS = 20;

  /** The first port of the block stays bound, which tells other JVMs that the block is taken. */
  private static final ServerSocket LOCK =
      IntStream.range(0, BLOCKS)
          .mapToObj(block -> bind(FIRST + block * BLOCK))
          .flatMap(Optional::stream)
          .findFirst()
          .orElseThrow();

  private static int last;

  private FreePorts() {}

  static synchronized int next() {
    for (int attempt = 0; attempt < BLOCK; attempt++) {
      last = (last + 1) % BLOCK;
      int port = LOCK.getLocalPort() + last;
      try {
        new ServerSocket(port, 1, InetAddress.getLoopbackAddress()).close();
        return port;
      } catch (IOException inUse) {
        // Try the next.
      }
    }
    throw new IllegalStateException("No free port");
  }

  private static Optional<ServerSocket> bind(int port) {
    try {
      return Optional.of(new ServerSocket(port, 1, InetAddress.getLoopbackAddress()));
    } catch (IOException inUse) {
      return Optional.empty();
    }
  }
}
