package dev.lockstep.server.listener.http;

import com.google.common.base.Throwables;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsParameters;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.audit.Source;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Optional;
import java.util.concurrent.Executor;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/**
 * Asks each connection for a certificate, and records those that are not trusted, of which the
 * JDK's server tells nobody.
 */
final class TlsConfigurator extends HttpsConfigurator {
  /**
   * The server configures a connection and shakes hands in one task. A trust manager is told only
   * the name that reverse DNS gives, which the caller may choose.
   */
  private static final ThreadLocal<String> ADDRESS = ThreadLocal.withInitial(() -> "unknown");

  TlsConfigurator(NodeTls tls, AccessControl access) {
    super(contextOf(tls, access));
  }

  private static SSLContext contextOf(NodeTls tls, AccessControl access) {
    try {
      var context = SSLContext.getInstance("TLS");
      context.init(
          new KeyManager[] {tls.keys()},
          new TrustManager[] {new AuditedTrust(tls.trust(), access)},
          null);
      return context;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("This Java has no TLS.", e);
    }
  }

  /** Keeps a renegotiation from being put down to the thread's previous connection. */
  static Executor forgettingAddresses(Executor pool) {
    return task ->
        pool.execute(
            () -> {
              ADDRESS.remove();
              task.run();
            });
  }

  @Override
  public void configure(HttpsParameters connection) {
    ADDRESS.set(ConnectionOrigin.of(connection.getClientAddress(), Optional.empty()).address());
    SSLParameters parameters = getSSLContext().getDefaultSSLParameters();
    parameters.setWantClientAuth(true);
    connection.setSSLParameters(parameters);
  }

  private record AuditedTrust(X509TrustManager trust, AccessControl access)
      implements X509TrustManager {
    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type)
        throws CertificateException {
      try {
        trust.checkClientTrusted(chain, type);
      } catch (CertificateException e) {
        String cause = String.valueOf(Throwables.getRootCause(e).getMessage());
        access.handshakeFailed(Source.Protocol.HTTP, ADDRESS.get(), cause);
        throw e;
      }
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type)
        throws CertificateException {
      trust.checkServerTrusted(chain, type);
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return trust.getAcceptedIssuers();
    }
  }
}
