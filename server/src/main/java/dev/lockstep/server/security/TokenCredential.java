package dev.lockstep.server.security;

import static dev.lockstep.server.security.Authenticator.unauthenticated;
import static java.time.temporal.ChronoUnit.SECONDS;

import dev.lockstep.statemachine.access.AccessList;
import dev.lockstep.statemachine.access.TokenLifetimes;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * One of the cluster's own tokens. It is looked up each time, since a rotation moves its expiry.
 */
record TokenCredential(String id, Supplier<AccessList> access) implements Credential {
  @Override
  public void check() {
    AccessList.Token token = access.get().tokens().get(id);
    if (token == null) {
      throw unauthenticated("The token has been revoked.");
    } else if (TokenLifetimes.hasExpired(token.stored(), System.currentTimeMillis())) {
      throw unauthenticated(
          "The token %s expired at %s. Get another with `lockstep token create %s`."
              .formatted(
                  id,
                  Instant.ofEpochMilli(token.stored().getExpiresAtMs()).truncatedTo(SECONDS),
                  token.caller()));
    }
  }

  @Override
  public Optional<Instant> expiry() {
    return Optional.ofNullable(access.get().tokens().get(id))
        .map(token -> token.stored().getExpiresAtMs())
        .filter(expiresAtMs -> expiresAtMs != 0)
        .map(Instant::ofEpochMilli);
  }
}
