package dev.lockstep.server.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.util.DefaultResourceRetriever;
import com.nimbusds.jose.util.JSONObjectUtils;
import dev.lockstep.server.runtime.config.OidcConfig;
import dev.lockstep.server.runtime.config.StartupException;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.text.ParseException;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** Reads a provider's public keys: from a file, from a URL, or by OpenID Connect Discovery. */
final class KeyLoader {
  private static final int TIMEOUT_MILLIS = 5000;
  private static final int MAX_DOCUMENT_BYTES = 512 << 10;

  private final OidcConfig config;

  /** Throws {@link StartupException} if the authorities cannot be read. It calls nobody. */
  KeyLoader(OidcConfig config) {
    this.config = config;
    try {
      var unused = sockets();
    } catch (IOException e) {
      throw new StartupException(String.valueOf(e.getMessage()), e);
    }
  }

  /** Blocks. A failure names the place and the cause. */
  JWKSet load() throws IOException {
    Optional<Path> file = config.keysFile();
    String place =
        file.isPresent()
            ? file.get().toString()
            : config.keysUrl().isPresent() ? config.keysUrl().get() : discover();
    String text = file.isPresent() ? read(file.get()) : download(place);
    try {
      return JWKSet.parse(text).toPublicJWKSet();
    } catch (ParseException | RuntimeException e) {
      throw failure(place, "is not a JWK set", e);
    }
  }

  private String discover() throws IOException {
    String url =
        CharMatcher.is('/').trimTrailingFrom(config.issuer()) + "/.well-known/openid-configuration";
    Map<String, Object> document;
    try {
      document = JSONObjectUtils.parse(download(url));
    } catch (ParseException e) {
      throw failure(url, "is not JSON", e);
    }
    String issuer = String.valueOf(document.get("issuer"));
    String keys = String.valueOf(document.get("jwks_uri"));
    if (!issuer.equals(config.issuer())) {
      throw new IOException(
          "%s names the issuer %s, which oidc-issuer must equal."
              .formatted(url, UserText.quote(issuer)));
    } else if (!OidcConfig.isHttps(keys)
        && !(OidcConfig.isOnLoopback(keys) && OidcConfig.isOnLoopback(issuer))) {
      throw new IOException(
          "%s gives the keys at %s, which is no https URL.".formatted(url, UserText.quote(keys)));
    }
    return keys;
  }

  private static String read(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return new String(in.readNBytes(MAX_DOCUMENT_BYTES), UTF_8);
    } catch (IOException e) {
      throw failure(file.toString(), "cannot be read", e);
    }
  }

  private String download(String url) throws IOException {
    var retriever =
        new DefaultResourceRetriever(
            TIMEOUT_MILLIS,
            TIMEOUT_MILLIS,
            MAX_DOCUMENT_BYTES,
            /* disconnectAfterUse= */ true,
            sockets());
    try {
      return retriever.retrieveResource(URI.create(url).toURL()).getContent();
    } catch (IOException e) {
      throw failure(url, "cannot be fetched", e);
    }
  }

  /** Null for the JVM's authorities. The file is read each time, so it can be replaced. */
  private @Nullable SSLSocketFactory sockets() throws IOException {
    if (config.authorities().isEmpty()) {
      return null;
    }
    Path file = config.authorities().get();
    try (InputStream pem = Files.newInputStream(file)) {
      KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
      trusted.load(null, null);
      for (Certificate authority :
          CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
        trusted.setCertificateEntry("authority-" + trusted.size(), authority);
      }
      if (trusted.size() == 0) {
        throw new IOException("It has no certificate");
      }
      var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(trusted);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context.getSocketFactory();
    } catch (IOException | GeneralSecurityException e) {
      throw failure(file.toString(), "cannot be used as oidc-ca", e);
    }
  }

  private static IOException failure(String place, String predicate, Exception cause) {
    return new IOException(
        "%s %s: %s.".formatted(UserText.quote(place), predicate, UserText.quote(cause.toString())),
        cause);
  }
}
