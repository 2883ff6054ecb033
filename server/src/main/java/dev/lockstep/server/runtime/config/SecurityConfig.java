package dev.lockstep.server.runtime.config;

import com.google.common.net.HostAndPort;
import dev.lockstep.wire.tls.TlsFiles;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.Optional;

/**
 * How a node guards its ports.
 *
 * @param tls turns on encryption, authentication and the access rules, on all three
 * @param insecure lets a node without TLS listen beyond loopback
 */
public record SecurityConfig(
    Optional<TlsFiles> tls, boolean insecure, CallerLimits limits, Optional<OidcConfig> oidc) {
  public static final SecurityConfig LOOPBACK_ONLY =
      new SecurityConfig(Optional.empty(), /* insecure= */ false, CallerLimits.DEFAULT);

  /**
   * Throws {@link IllegalArgumentException}, worded for the operator, if the values cannot work.
   */
  public SecurityConfig {
    if (tls.isPresent() && insecure) {
      throw new IllegalArgumentException("Give either the TLS files or --insecure, not both.");
    } else if (tls.isEmpty() && oidc.isPresent()) {
      throw new IllegalArgumentException(
          "oidc-issuer needs the TLS files: without them a node asks nobody to sign in.");
    }
  }

  public SecurityConfig(Optional<TlsFiles> tls, boolean insecure, CallerLimits limits) {
    this(tls, insecure, limits, Optional.empty());
  }

  void checkListener(String option, HostAndPort address) {
    if (tls.isEmpty() && !insecure && !isLoopback(address.getHost())) {
      throw new IllegalArgumentException(
          ("%s %s is beyond loopback, and without TLS whoever reaches it can read and delete everything."
                  + " Give --tls-ca, --tls-cert and --tls-key (docs/security.md), or --insecure on a network that you trust.")
              .formatted(option, address));
    }
  }

  private static boolean isLoopback(String host) {
    try {
      return Arrays.stream(InetAddress.getAllByName(host)).allMatch(InetAddress::isLoopbackAddress);
    } catch (UnknownHostException mayLaterBeAnything) {
      return false;
    }
  }
}
