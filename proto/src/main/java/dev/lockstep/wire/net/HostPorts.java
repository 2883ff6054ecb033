package dev.lockstep.wire.net;

import com.google.common.base.CharMatcher;
import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import dev.lockstep.wire.UserText;
import java.net.URI;
import java.util.regex.Pattern;

/** HOST:PORT, where the host is whatever a resolver may know. A URI allows less. */
public final class HostPorts {
  private static final Pattern NAME = Pattern.compile("[a-zA-Z0-9_-][a-zA-Z0-9._-]*");
  private static final Pattern IPV6 = Pattern.compile("[^%]*:[^%]*(%[a-zA-Z0-9._-]+)?");

  private HostPorts() {}

  /** Throws {@link IllegalArgumentException}, worded for the user, unless it is HOST:PORT. */
  public static HostAndPort parse(String text) {
    HostAndPort address;
    try {
      address = HostAndPort.fromString(text);
    } catch (IllegalArgumentException e) {
      throw invalid(text);
    }
    if (!isHost(address.getHost()) || address.getPortOrDefault(0) == 0) {
      throw invalid(text);
    }
    return address;
  }

  private static boolean isHost(String host) {
    return NAME.matcher(host).matches()
        || (IPV6.matcher(host).matches() && InetAddresses.isInetAddress(withoutZone(host)));
  }

  private static IllegalArgumentException invalid(String text) {
    return new IllegalArgumentException(
        UserText.quote(text)
            + " is not HOST:PORT. Write it like 127.0.0.1:9401, log1.example.com:9401 or"
            + " [::1]:9401.");
  }

  /** Whether it stands for every interface, so that nobody can connect to it by that name. */
  public static boolean isWildcard(HostAndPort address) {
    String host = withoutZone(address.getHost());
    return CharMatcher.anyOf("0.").matchesAllOf(host)
        || (InetAddresses.isInetAddress(host) && InetAddresses.forString(host).isAnyLocalAddress());
  }

  /** What HTTP/2 and TLS call the server. A certificate holds neither a zone nor a final dot. */
  static String authorityOf(HostAndPort address) {
    String host = CharMatcher.is('.').trimTrailingFrom(withoutZone(address.getHost()));
    String withPort = HostAndPort.fromParts(host, address.getPort()).toString();
    // If a URI cannot tell the host from the port, gRPC looks for both in the certificate.
    return URI.create("//" + withPort).getHost() == null ? host : withPort;
  }

  private static String withoutZone(String host) {
    int zone = host.indexOf('%');
    return zone < 0 ? host : host.substring(0, zone);
  }
}
