package dev.lockstep.server.peer;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.HostAndPort;
import dev.lockstep.server.LocalCluster;
import java.io.IOException;
import java.net.Socket;
import org.junit.jupiter.api.Test;

class PeerListenerTest {
  /** Many times over, since a port that is freed late is late by microseconds. */
  @Test
  void itsPortIsFreeAsSoonAsItIsClosed() throws IOException {
    HostAndPort address = LocalCluster.freeAddress();
    for (int round = 0; round < 500; round++) {
      try (var listener = new PeerListener(address, socket -> socket.getOutputStream().write(7))) {
        listener.start();
        try (var caller = new Socket(address.getHost(), address.getPort())) {
          assertThat(caller.getInputStream().read()).isEqualTo(7);
        }
      }
    }
  }
}
