package dev.lockstep.wire.tls;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The PEM files of one end of a connection.
 *
 * @param authorities the certificates that the other end's must be signed by
 * @param identity what this end presents, if anything
 */
public record TlsFiles(Path authorities, Optional<Identity> identity) {
  /** The certificate comes first in its file, and any intermediate ones after it. */
  public record Identity(Path certificate, Path key) {}

  List<Path> all() {
    return identity
        .map(own -> List.of(authorities, own.certificate(), own.key()))
        .orElse(List.of(authorities));
  }
}
