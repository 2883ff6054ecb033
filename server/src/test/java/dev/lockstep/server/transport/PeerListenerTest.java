package dev.lockstep.server.transport;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.Closer;
import com.google.common.net.HostAndPort;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.runtime.config.DescriptorBudget;
import java.io.IOException;
import java.net.Socket;
import org.junit.jupiter.api.Test;

class PeerListenerTest {
  @Test
  void muteSocketsKeepNoPeerOut() throws IOException {
    HostAndPort address = LocalCluster.freeAddress();
    var sockets = Closer.create();
    try (sockets;
        var listener =
            new PeerListener(
                address,
                socket -> socket.getOutputStream().write(socket.getInputStream().read()))) {
      listener.start();
      for (int count = 0; count < DescriptorBudget.ofProcess().peer(); count++) {
        sockets.register(new Socket(address.getHost(), address.getPort()));
      }
      Socket peer = sockets.register(new Socket(address.getHost(), address.getPort()));
      peer.getOutputStream().write(7);

      assertThat(peer.getInputStream().read()).isEqualTo(7);
    }
  }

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
