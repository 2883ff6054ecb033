package dev.lockstep.server.listener.http;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsParameters;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.ConnectionOrigin;
import java.security.SecureRandom;
import java.util.Optional;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLContextSpi;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLServerSocketFactory;
import javax.net.ssl.SSLSessionContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;

/** Gives each connection an {@link AuditedEngine}, which asks it for a certificate. */
final class TlsConfigurator extends HttpsConfigurator {
  TlsConfigurator(NodeTls tls, AccessControl access) {
    super(auditing(tls.context(), access));
  }

  private static SSLContext auditing(SSLContext context, AccessControl access) {
    return new SSLContext(
        new Engines(context, access), context.getProvider(), context.getProtocol()) {};
  }

  @Override
  public void configure(HttpsParameters connection) {
    String address = ConnectionOrigin.of(connection.getClientAddress(), Optional.empty()).address();
    connection.setSSLParameters(new AuditedEngine.Peer(address));
  }

  private static final class Engines extends SSLContextSpi {
    private final SSLContext context;
    private final AccessControl access;

    Engines(SSLContext context, AccessControl access) {
      this.context = context;
      this.access = access;
    }

    @Override
    protected SSLEngine engineCreateSSLEngine() {
      SSLEngine engine = context.createSSLEngine();
      engine.setUseClientMode(false);
      engine.setWantClientAuth(true);
      return new AuditedEngine(engine, access);
    }

    @Override
    protected SSLEngine engineCreateSSLEngine(String host, int port) {
      return engineCreateSSLEngine();
    }

    @Override
    protected void engineInit(KeyManager[] keys, TrustManager[] trust, SecureRandom random) {
      throw new IllegalStateException("The node's context has its keys already.");
    }

    @Override
    protected SSLSocketFactory engineGetSocketFactory() {
      return context.getSocketFactory();
    }

    @Override
    protected SSLServerSocketFactory engineGetServerSocketFactory() {
      return context.getServerSocketFactory();
    }

    @Override
    protected SSLSessionContext engineGetServerSessionContext() {
      return context.getServerSessionContext();
    }

    @Override
    protected SSLSessionContext engineGetClientSessionContext() {
      return context.getClientSessionContext();
    }
  }
}
