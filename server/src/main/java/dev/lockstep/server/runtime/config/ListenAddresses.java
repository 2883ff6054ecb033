package dev.lockstep.server.runtime.config;

import com.google.common.net.HostAndPort;
import java.io.IOException;
import java.net.BindException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.util.LinkedHashSet;
import java.util.List;

/** Where a port is bound. A name may have several addresses, and a caller may pick any. */
public final class ListenAddresses {
  private ListenAddresses() {}

  /** Those of the host's addresses that are this machine's. There is at least one. */
  public static List<InetSocketAddress> of(HostAndPort address) throws IOException {
    InetAddress[] all = InetAddress.getAllByName(address.getHost());
    if (all.length == 1) {
      // The kernel judges it, and may allow an address that no interface has yet.
      return List.of(new InetSocketAddress(all[0], address.getPort()));
    }
    var own = new LinkedHashSet<InetSocketAddress>();
    for (InetAddress candidate : all) {
      if ((candidate instanceof Inet4Address && candidate.isLoopbackAddress())
          || NetworkInterface.getByInetAddress(candidate) != null) {
        own.add(new InetSocketAddress(candidate, address.getPort()));
      }
    }
    if (own.isEmpty()) {
      throw new BindException("none of its addresses is this machine's");
    }
    return List.copyOf(own);
  }
}
