package dev.lockstep.server.security;

import dev.lockstep.wire.ApiException;
import java.time.Instant;
import java.util.Optional;

/** What a caller has signed in with. It may stop being valid while a call is open. */
interface Credential {
  /** A certificate, which is checked once for its connection, or another node's word. */
  Credential LASTING =
      new Credential() {
        @Override
        public void check() {}

        @Override
        public Optional<Instant> expiry() {
          return Optional.empty();
        }
      };

  /** Throws {@link ApiException} unless it is valid now. */
  void check();

  Optional<Instant> expiry();
}
