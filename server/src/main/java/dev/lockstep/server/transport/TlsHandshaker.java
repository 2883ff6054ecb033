package dev.lockstep.server.transport;

import dev.lockstep.server.runtime.tls.CertificateIdentity;
import dev.lockstep.server.runtime.tls.NodeTls;
import java.io.IOException;
import java.net.Socket;
import java.util.Optional;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSocket;

/** Wraps sockets for frames, in mutual TLS if the node has it. */
record TlsHandshaker(Optional<NodeTls> tls) {
  FramedSocket dialled(Socket socket) throws IOException {
    return open(socket, /* dialled= */ true);
  }

  FramedSocket accepted(Socket socket) throws IOException {
    return open(socket, /* dialled= */ false);
  }

  private FramedSocket open(Socket socket, boolean dialled) throws IOException {
    try {
      socket.setTcpNoDelay(true);
      return tls.isEmpty()
          ? new FramedSocket(socket, socket, anyone -> true)
          : secure(tls.get(), socket, dialled);
    } catch (IOException e) {
      socket.close();
      throw e;
    }
  }

  private static FramedSocket secure(NodeTls tls, Socket socket, boolean dialled)
      throws IOException {
    String host = socket.getInetAddress().getHostAddress();
    var secured =
        (SSLSocket)
            tls.context()
                .getSocketFactory()
                .createSocket(socket, host, socket.getPort(), /* autoClose= */ true);
    secured.setUseClientMode(dialled);
    secured.setNeedClientAuth(true);
    secured.setEnabledProtocols(new String[] {"TLSv1.3"});
    socket.setSoTimeout((int) PeerTransport.HANDSHAKE_TIMEOUT.toMillis());
    secured.startHandshake();
    // Before anything about the cluster is sent: clients have certificates from the same authority.
    CertificateIdentity identity =
        tls.holderOf(secured.getSession())
            .filter(CertificateIdentity::isNode)
            .orElseThrow(() -> new SSLPeerUnverifiedException("its certificate is not a node's"));
    return new FramedSocket(socket, secured, identity.nodes()::contains);
  }
}
