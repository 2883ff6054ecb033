package dev.lockstep.server.peer;

import com.google.common.net.HostAndPort;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;

/** How a node reaches others; a test puts its own cables here. */
public interface Network {
  /** Resolves the name for each connection, since a peer may come back at another address. */
  Network REAL =
      (address, timeout) -> {
        var socket = new Socket();
        try {
          var resolved = new InetSocketAddress(address.getHost(), address.getPort());
          socket.connect(resolved, (int) timeout.toMillis());
          return socket;
        } catch (IOException e) {
          socket.close();
          throw e;
        }
      };

  Socket connect(HostAndPort address, Duration timeout) throws IOException;
}
