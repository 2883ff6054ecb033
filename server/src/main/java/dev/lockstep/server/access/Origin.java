package dev.lockstep.server.access;

import com.google.common.net.InetAddresses;
import dev.lockstep.server.tls.Holder;
import java.net.InetSocketAddress;
import java.util.Optional;

/** Where a connection comes from, and whose certificate it has shown. */
public record Origin(String address, Optional<Holder> holder) {
  public static Origin of(InetSocketAddress remote, Optional<Holder> holder) {
    return new Origin(InetAddresses.toAddrString(remote.getAddress()), holder);
  }

  public boolean isNode() {
    return holder.filter(Holder::isNode).isPresent();
  }
}
