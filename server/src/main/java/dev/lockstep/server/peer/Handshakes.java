package dev.lockstep.server.peer;

import dev.lockstep.server.tls.Holder;
import dev.lockstep.server.tls.NodeTls;
import java.io.IOException;
import java.net.Socket;
import java.util.Optional;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSocket;

/** Makes wires of sockets: as they are, or with mutual TLS between nodes. */
record Handshakes(Optional<NodeTls> tls) {
  Wire dialled(Socket socket) throws IOException {
    return open(socket, /* dialled= */ true);
  }

  Wire accepted(Socket socket) throws IOException {
    return open(socket, /* dialled= */ false);
  }

  private Wire open(Socket socket, boolean dialled) throws IOException {
    try {
      socket.setTcpNoDelay(true);
      return tls.isEmpty()
          ? new Wire(socket, socket, anyone -> true)
          : secure(tls.get(), socket, dialled);
    } catch (IOException e) {
      socket.close();
      throw e;
    }
  }

  private static Wire secure(NodeTls tls, Socket socket, boolean dialled) throws IOException {
    String host = socket.getInetAddress().getHostAddress();
    var secured =
        (SSLSocket)
            tls.context()
                .getSocketFactory()
                .createSocket(socket, host, socket.getPort(), /* autoClose= */ true);
    secured.setUseClientMode(dialled);
    secured.setNeedClientAuth(true);
    secured.setEnabledProtocols(new String[] {"TLSv1.3"});
    socket.setSoTimeout((int) PeerLink.HANDSHAKE_TIMEOUT.toMillis());
    secured.startHandshake();
    // Before a word of the cluster is said: clients have certificates from the same authority.
    Holder holder =
        tls.holderOf(secured.getSession())
            .filter(Holder::isNode)
            .orElseThrow(() -> new SSLPeerUnverifiedException("its certificate is not a node's"));
    return new Wire(socket, secured, holder.nodes()::contains);
  }
}
