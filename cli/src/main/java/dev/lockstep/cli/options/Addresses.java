package dev.lockstep.cli.options;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.regex.Pattern;

/** HOST:PORT, and where things are unless the user says otherwise. */
public final class Addresses {
  public static final int DEFAULT_BASE_PORT = 9400;

  /** A dev cluster gives each kind of listener a block of this many ports above its base. */
  public static final int PORT_BLOCK = 10;

  private static final Pattern HOST_NAME = Pattern.compile("[a-zA-Z0-9._-]+");

  private Addresses() {}

  /** Where the node with this number, counted from 1, serves clients. */
  public static HostAndPort grpc(int basePort, int node) {
    return HostAndPort.fromParts("127.0.0.1", basePort + node);
  }

  public static HostAndPort peer(int basePort, int node) {
    return grpc(basePort + PORT_BLOCK, node);
  }

  public static HostAndPort http(int basePort, int node) {
    return grpc(basePort + 2 * PORT_BLOCK, node);
  }

  public static HostAndPort parse(String text) {
    HostAndPort address;
    try {
      address = HostAndPort.fromString(text);
    } catch (IllegalArgumentException e) {
      throw invalid(text);
    }
    String host = address.getHost();
    boolean isHost = HOST_NAME.matcher(host).matches() || InetAddresses.isInetAddress(host);
    if (!isHost || address.getPortOrDefault(0) == 0) {
      throw invalid(text);
    }
    return address;
  }

  public static List<HostAndPort> parseList(String text) {
    List<String> parts = Splitter.on(',').trimResults().omitEmptyStrings().splitToList(text);
    if (parts.isEmpty()) {
      throw invalid(text);
    }
    return parts.stream().map(Addresses::parse).toList();
  }

  /** Whether it stands for every interface, so that nobody can connect to it by that name. */
  public static boolean isWildcard(HostAndPort address) {
    String host = address.getHost();
    return InetAddresses.isInetAddress(host) && InetAddresses.forString(host).isAnyLocalAddress();
  }

  private static IllegalArgumentException invalid(String text) {
    return new IllegalArgumentException(
        UserText.quote(text)
            + " is not HOST:PORT. Write it like 127.0.0.1:9401, log1.example.com:9401 or"
            + " [::1]:9401.");
  }
}
