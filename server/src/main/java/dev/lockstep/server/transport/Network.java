package dev.lockstep.server.transport;

import com.google.common.net.HostAndPort;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;

/** How a node reaches others; tests substitute one that injects faults. */
public interface Network {
  /** Resolves the name for each connection, since a peer may come back at another address. */
  Network REAL =
      (address, timeout) -> {
        InetAddress[] all = InetAddress.getAllByName(address.getHost());
        int millisForEach = Math.max(1, (int) timeout.toMillis() / all.length);
        for (int tried = 1; ; tried++) {
          var socket = new Socket();
          try {
            socket.connect(new InetSocketAddress(all[tried - 1], address.getPort()), millisForEach);
            return socket;
          } catch (IOException e) {
            socket.close();
            if (tried == all.length) {
              throw e;
            }
          }
        }
      };

  Socket connect(HostAndPort address, Duration timeout) throws IOException;
}
