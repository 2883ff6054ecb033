package dev.lockstep.server.security;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.util.JSONObjectUtils;
import dev.lockstep.server.runtime.config.OidcConfig;
import dev.lockstep.server.runtime.config.StartupException;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.text.ParseException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads a provider's public keys: from a file, from a URL, or by OpenID Connect Discovery. */
final class KeyLoader {
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  private final OidcConfig config;
  private final Duration timeout;
  private @Nullable ProviderClient client;
  private Optional<String> trusted = Optional.empty();

  /** Throws {@link StartupException} if the authorities cannot be read. It calls nobody. */
  KeyLoader(OidcConfig config) {
    this(config, TIMEOUT);
  }

  /** The timeout is for each document. */
  KeyLoader(OidcConfig config, Duration timeout) {
    this.config = config;
    this.timeout = timeout;
    try {
      if (config.authorities().isPresent()) {
        var unused = client();
      }
    } catch (IOException e) {
      throw new StartupException(String.valueOf(e.getMessage()), e);
    }
  }

  /** Blocks, and is for one thread at a time. A failure names the place and the cause. */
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
      return new String(in.readNBytes(ProviderClient.MAX_DOCUMENT_BYTES), UTF_8);
    } catch (IOException e) {
      throw failure(file.toString(), "cannot be read", e);
    }
  }

  private String download(String url) throws IOException {
    ProviderClient trusting = client();
    try {
      return trusting.download(url, timeout);
    } catch (IOException e) {
      throw failure(url, "cannot be fetched", e);
    }
  }

  /**
   * The file is read each time, so it can be replaced. A client cannot be closed, so one serves for
   * as long as the file is the same.
   */
  private ProviderClient client() throws IOException {
    Optional<Path> file = config.authorities();
    try {
      Optional<String> pem =
          file.isPresent()
              ? Optional.of(Files.readString(file.get(), ISO_8859_1))
              : Optional.empty();
      if (client == null || !pem.equals(trusted)) {
        client = new ProviderClient(pem);
        trusted = pem;
      }
      return client;
    } catch (IOException | GeneralSecurityException e) {
      throw failure(
          file.map(Path::toString).orElse("The JVM's list"), "cannot be used as oidc-ca", e);
    }
  }

  private static IOException failure(String place, String predicate, Exception cause) {
    return new IOException(
        "%s %s: %s.".formatted(UserText.quote(place), predicate, UserText.quote(cause.toString())),
        cause);
  }
}
