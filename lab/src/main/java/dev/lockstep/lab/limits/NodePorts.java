package dev.lockstep.lab.limits;

import com.google.common.net.HostAndPort;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.TlsChannelCredentials;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;

/** The ports of one node, which go by the names of their settings. */
record NodePorts(NodeProcess node) {
  static final String GRPC = "listen";
  static final String KAFKA = "kafka-listen";
  static final String PEER = "peer-listen";
  static final String HTTP = "http";

  private static final int SMALL_BUFFER_BYTES = 4 << 10;

  static NodePorts of(LimitCluster cluster, String name) {
    return new NodePorts(cluster.nodes().get(Cluster.NODES.indexOf(name)));
  }

  static NodePorts of(Target target) {
    return of(target.cluster, target.node);
  }

  boolean servesKafka() {
    return node.flag(KAFKA).isPresent();
  }

  /** Until then its Kafka port closes every connection, though the cluster may be healthy. */
  void awaitReady() {
    Waiting.until(
        node.name() + " to be ready", () -> ask(HttpConnection.get("/readyz")).status() == 200);
  }

  InetSocketAddress address(String port) {
    HostAndPort address = HostAndPort.fromString(node.flag(port).orElseThrow());
    return new InetSocketAddress(address.getHost(), address.getPort());
  }

  /** With TLS, the node's own certificate, which has every right. */
  ChannelCredentials credentials() {
    if (!hasTls()) {
      return InsecureChannelCredentials.create();
    }
    return Io.call(
        "read the TLS files",
        () ->
            TlsChannelCredentials.newBuilder()
                .trustManager(file("tls-ca"))
                .keyManager(file("tls-cert"), file("tls-key"))
                .build());
  }

  /** From 127.0.0.N. If the node has TLS, it has shaken hands and shown no certificate. */
  Socket connect(String port, int caller) {
    return connect(new Socket(), port, caller);
  }

  /** The same, but an answer that is not read stays at the node. */
  Socket connectWithSmallBuffer(String port) {
    var socket = new Socket();
    Io.run("size a buffer", () -> socket.setReceiveBufferSize(SMALL_BUFFER_BYTES));
    return connect(socket, port, 1);
  }

  private Socket connect(Socket socket, String port, int caller) {
    int timeoutMs = (int) GrpcCalls.TIMEOUT.toMillis();
    try {
      socket.bind(new InetSocketAddress("127.0.0." + caller, 0));
      socket.connect(address(port), timeoutMs);
      socket.setSoTimeout(timeoutMs);
      socket.setTcpNoDelay(true);
      return hasTls() ? shakeHands(socket) : socket;
    } catch (IOException | GeneralSecurityException e) {
      Io.run("close a connection", socket::close);
      throw new LabException("Cannot connect to " + port + " of " + node.name(), e);
    }
  }

  private Socket shakeHands(Socket plain) throws IOException, GeneralSecurityException {
    KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
    trusted.load(null, null);
    try (InputStream pem = Files.newInputStream(file("tls-ca").toPath())) {
      trusted.setCertificateEntry(
          "ca", CertificateFactory.getInstance("X.509").generateCertificate(pem));
    }
    var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(trusted);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    var secured =
        (SSLSocket)
            context
                .getSocketFactory()
                .createSocket(plain, "127.0.0.1", plain.getPort(), /* autoClose= */ true);
    secured.startHandshake();
    return secured;
  }

  private boolean hasTls() {
    return node.flag("tls-ca").isPresent();
  }

  private File file(String setting) {
    return new File(node.flag(setting).orElseThrow());
  }

  /** Over a connection of its own. */
  HttpConnection.Answer ask(String request) {
    try (var connection = new HttpConnection(connect(HTTP, 1))) {
      return connection.exchange(request);
    }
  }
}
