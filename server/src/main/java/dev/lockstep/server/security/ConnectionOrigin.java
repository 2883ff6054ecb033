package dev.lockstep.server.security;

import com.google.common.net.InetAddresses;
import dev.lockstep.server.runtime.tls.CertificateIdentity;
import java.net.InetSocketAddress;
import java.util.Optional;

/** Where a connection comes from, and whose certificate it has shown. */
public record ConnectionOrigin(String address, Optional<CertificateIdentity> certificate) {
  public static ConnectionOrigin of(
      InetSocketAddress remote, Optional<CertificateIdentity> certificate) {
    return new ConnectionOrigin(InetAddresses.toAddrString(remote.getAddress()), certificate);
  }

  public boolean isNode() {
    return certificate.filter(CertificateIdentity::isNode).isPresent();
  }
}
