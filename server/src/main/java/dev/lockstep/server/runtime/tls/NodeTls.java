package dev.lockstep.server.runtime.tls;

import com.google.common.base.Throwables;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.config.StartupException;
import dev.lockstep.wire.tls.LiveTls;
import dev.lockstep.wire.tls.TlsFiles;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateNotYetValidException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Optional;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's certificate and authorities, which follow their files. */
public final class NodeTls implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeTls.class);
  private static final Duration POLL = Duration.ofSeconds(1);

  /** What TLS 1.3 has the JDK ask with: the key must be one for signing. */
  private static final String ANY_KEY_EXCHANGE = "UNKNOWN";

  private final LiveTls live;
  private final SSLContext context;
  private final PeriodicTask reloader = new PeriodicTask("tls-reloader", POLL, this::reload);
  private String lastFault = "";
  private String lastReported = "";

  /** Throws {@link StartupException} unless other nodes would accept the certificate. */
  public NodeTls(TlsFiles files, String node) {
    try {
      live = new LiveTls(files, (chain, authorities) -> checkOwn(chain, authorities, node));
      context = SSLContext.getInstance("TLS");
      context.init(new KeyManager[] {live.keys()}, new TrustManager[] {live.trust()}, null);
    } catch (IOException | GeneralSecurityException e) {
      throw new StartupException("Cannot use the TLS files. " + e.getMessage(), e);
    }
    reloader.start();
  }

  private static void checkOwn(X509Certificate[] chain, X509TrustManager authorities, String node)
      throws IOException {
    try {
      if (!CertificateIdentity.of(chain[0]).nodes().contains(node)) {
        throw new IOException(
            "The certificate is not for node %s: it lacks the DNS name %s."
                .formatted(node, node + CertificateIdentity.NODE_SUFFIX));
      }
      chain[0].checkValidity();
      authorities.checkServerTrusted(chain, ANY_KEY_EXCHANGE);
      authorities.checkClientTrusted(chain, ANY_KEY_EXCHANGE);
    } catch (CertificateExpiredException | CertificateNotYetValidException e) {
      throw new IOException(
          "The certificate is valid only from %s to %s."
              .formatted(chain[0].getNotBefore().toInstant(), chain[0].getNotAfter().toInstant()),
          e);
    } catch (CertificateException e) {
      throw new IOException(
          "The certificate must be signed by an authority in tls-ca, for both servers and clients: %s."
              .formatted(Throwables.getRootCause(e).getMessage()),
          e);
    }
  }

  private void reload() {
    try {
      if (live.refresh()) {
        LOG.info("Loaded new TLS files. The certificate expires at {}", expiry());
      }
      lastFault = "";
      lastReported = "";
    } catch (IOException e) {
      String fault = String.valueOf(e.getMessage());
      // Seen only once, it is a key that has come a moment before its certificate.
      if (fault.equals(lastFault) && !fault.equals(lastReported)) {
        lastReported = fault;
        LOG.warn("The TLS files that were loaded before stay in use. {}", fault);
      }
      lastFault = fault;
    }
  }

  public Instant expiry() {
    return live.certificate().orElseThrow().getNotAfter().toInstant();
  }

  /** Empty if the other end has presented no certificate, or one that is no longer trusted. */
  public Optional<CertificateIdentity> holderOf(SSLSession session) {
    try {
      var chain =
          Arrays.stream(session.getPeerCertificates())
              .map(X509Certificate.class::cast)
              .toArray(X509Certificate[]::new);
      // A session that is resumed skips the handshake's own check.
      live.trust().checkClientTrusted(chain, ANY_KEY_EXCHANGE);
      return Optional.of(CertificateIdentity.of(chain[0]));
    } catch (SSLPeerUnverifiedException | CertificateException e) {
      return Optional.empty();
    }
  }

  /** For the peer transport and the HTTP port. It checks no host names. */
  public SSLContext context() {
    return context;
  }

  public KeyManager keys() {
    return live.keys();
  }

  public X509TrustManager trust() {
    return live.trust();
  }

  @Override
  public void close() {
    reloader.close();
  }
}
