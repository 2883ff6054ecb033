package dev.lockstep.server.runtime.config;

import com.google.common.net.InetAddresses;
import dev.lockstep.wire.UserText;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * The OpenID Connect provider whose JWTs sign callers in.
 *
 * @param issuer what a JWT's {@code iss} must be. Unless the keys' place is given, it is found from
 *     here.
 * @param audiences of which its {@code aud} must have one
 * @param authorities trusted for the provider's HTTPS, in place of the JVM's
 * @param clockSkew by how much the provider's clock may differ from a node's
 */
public record OidcConfig(
    String issuer,
    List<String> audiences,
    Optional<String> keysUrl,
    Optional<Path> keysFile,
    Optional<Path> authorities,
    String callerClaim,
    Duration clockSkew) {
  public static final String DEFAULT_CALLER_CLAIM = "sub";
  public static final Duration DEFAULT_CLOCK_SKEW = Duration.ofSeconds(30);

  private static final Duration MAX_CLOCK_SKEW = Duration.ofMinutes(10);

  /**
   * Throws {@link IllegalArgumentException}, worded for the operator, if the values cannot work.
   */
  public OidcConfig {
    require(
        !audiences.isEmpty(),
        "oidc-audience needs a name, or a JWT for any other service would sign in here.");
    require(
        keysUrl.isEmpty() || keysFile.isEmpty(), "Give either oidc-jwks-url or oidc-jwks-file.");
    require(!callerClaim.isEmpty(), "oidc-caller-claim needs the name of a claim, such as sub.");
    require(clockSkew.compareTo(MAX_CLOCK_SKEW) <= 0, "oidc-clock-skew must be at most 10m.");
    if (keysUrl.isPresent()) {
      checkUrl("oidc-jwks-url", keysUrl.get());
    } else if (keysFile.isEmpty()) {
      checkUrl("oidc-issuer", issuer);
    }
  }

  private static void checkUrl(String key, String url) {
    require(
        isHttps(url) || isOnLoopback(url),
        "%s must be an https URL, or http on loopback, and %s is neither."
            .formatted(key, UserText.quote(url)));
  }

  public static boolean isHttps(String url) {
    return hostOf(url, "https").isPresent();
  }

  /** Anywhere else, whoever is on the way could put keys of their own in a plain answer. */
  public static boolean isOnLoopback(String url) {
    return hostOf(url, "http")
        .filter(
            host ->
                host.equals("localhost")
                    || (InetAddresses.isUriInetAddress(host)
                        && InetAddresses.forUriString(host).isLoopbackAddress()))
        .isPresent();
  }

  /** A password in a URL would end up in logs. */
  private static Optional<String> hostOf(String url, String scheme) {
    try {
      var parsed = new URI(url);
      return Optional.ofNullable(parsed.getHost())
          .filter(host -> scheme.equals(parsed.getScheme()) && parsed.getUserInfo() == null);
    } catch (URISyntaxException e) {
      return Optional.empty();
    }
  }

  private static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new IllegalArgumentException(otherwise);
    }
  }
}
