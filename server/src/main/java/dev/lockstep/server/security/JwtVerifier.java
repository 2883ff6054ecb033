package dev.lockstep.server.security;

import static dev.lockstep.server.security.Authenticator.unauthenticated;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Strings;
import com.google.common.base.Ticker;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.ImmutableSet;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JOSEObjectType;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.ECDSAVerifier;
import com.nimbusds.jose.crypto.RSASSAVerifier;
import com.nimbusds.jose.jwk.ECKey;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKMatcher;
import com.nimbusds.jose.jwk.JWKSelector;
import com.nimbusds.jose.jwk.RSAKey;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.runtime.config.OidcConfig;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.text.ParseException;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Checks the JWTs of one OpenID Connect provider, and tells whose they are. */
public final class JwtVerifier implements AutoCloseable {
  /** With a shared secret, whoever can check a JWT could make one. */
  private static final ImmutableSet<JWSAlgorithm> ALGORITHMS =
      ImmutableSet.<JWSAlgorithm>builder()
          .addAll(JWSAlgorithm.Family.RSA)
          .add(JWSAlgorithm.ES256, JWSAlgorithm.ES384, JWSAlgorithm.ES512)
          .build();

  /** A provider signs other things too, such as notices of a logout. */
  private static final ImmutableSet<JOSEObjectType> TYPES =
      ImmutableSet.of(
          JOSEObjectType.JWT,
          JOSEObjectType.JOSE,
          new JOSEObjectType("at+jwt"),
          new JOSEObjectType("application/at+jwt"));

  private static final int MIN_RSA_BITS = 2048;
  private static final int MAX_JWT_CHARS = 16 << 10;
  private static final int MAX_REMEMBERED = 10_000;

  private final OidcConfig config;
  private final InstantSource clock;
  private final ProviderKeys keys;

  /**
   * By the JWT's hash. Every gRPC call brings one, and a signature takes longer than most calls.
   */
  private final Cache<HashCode, Verified> remembered;

  /** Does not wait for the provider, which may be down. */
  public JwtVerifier(OidcConfig config) {
    this(config, InstantSource.system(), Ticker.systemTicker());
  }

  JwtVerifier(OidcConfig config, InstantSource clock, Ticker ticker) {
    this.config = config;
    this.clock = clock;
    remembered =
        CacheBuilder.newBuilder()
            .ticker(ticker)
            .maximumSize(MAX_REMEMBERED)
            .expireAfterWrite(ProviderKeys.REFRESH_INTERVAL)
            .build();
    keys = new ProviderKeys(new KeyLoader(config), ticker);
  }

  /** The cluster's own tokens have no dots. */
  static boolean mayBeJwt(String token) {
    return token.indexOf('.') > 0;
  }

  ChangeNotifier changed() {
    return keys.changed();
  }

  /** Throws {@link ApiException}, which is retriable if the provider's keys are not at hand. */
  Verified verify(String token) {
    HashCode hash = Hashing.sha256().hashString(token, UTF_8);
    Verified known = remembered.getIfPresent(hash);
    if (known == null || keys.isWithdrawn(known.key)) {
      known = verifyAnew(token);
      remembered.put(hash, known);
    }
    known.check();
    return known;
  }

  private Verified verifyAnew(String token) {
    SignedJWT jwt;
    JWTClaimsSet claims;
    try {
      if (token.length() > MAX_JWT_CHARS) {
        throw new ParseException("Too long", MAX_JWT_CHARS);
      }
      jwt = SignedJWT.parse(token);
      claims = jwt.getJWTClaimsSet();
    } catch (ParseException | RuntimeException e) {
      // The parser's message may quote the token.
      throw unauthenticated("The JWT is malformed, unsigned or encrypted.");
    }
    checkHeader(jwt.getHeader());
    // Before the keys, so that another provider's JWT sets off no request to this one.
    if (!config.issuer().equals(claims.getIssuer())) {
      throw unauthenticated(
          "The JWT has the wrong issuer: %s, where oidc-issuer is %s."
              .formatted(quote(claims.getIssuer()), quote(config.issuer())));
    }
    JWK key = signerOf(jwt);
    checkClaims(claims);
    return new Verified(callerOf(claims), claims.getExpirationTime().toInstant(), key);
  }

  private static void checkHeader(JWSHeader header) {
    if (!ALGORITHMS.contains(header.getAlgorithm())) {
      throw unauthenticated(
          "The JWT is signed with %s. Use one of %s."
              .formatted(quote(header.getAlgorithm()), ALGORITHMS));
    } else if (header.getType() != null && !TYPES.contains(header.getType())) {
      throw unauthenticated(
          "A JWT of the type %s is not for signing in.".formatted(quote(header.getType())));
    }
  }

  private JWK signerOf(SignedJWT jwt) {
    var selector = new JWKSelector(JWKMatcher.forJWSHeader(jwt.getHeader()));
    String id = Strings.nullToEmpty(jwt.getHeader().getKeyID());
    List<JWK> candidates = selector.select(keys.current());
    Optional<JWK> signer = signerAmong(candidates, jwt);
    // Without an id, a new key looks the same as a wrong signature.
    if (signer.isEmpty() && (candidates.isEmpty() || id.isEmpty())) {
      keys.refreshFor(id);
      candidates = selector.select(keys.current());
      signer = signerAmong(candidates, jwt);
    }
    if (signer.isEmpty()) {
      throw unauthenticated(
          candidates.isEmpty()
              ? "The provider publishes no key %s for the JWT's algorithm.".formatted(quote(id))
              : "The JWT's signature is wrong, or is by an RSA key of under 2048 bits.");
    }
    return signer.get();
  }

  private static Optional<JWK> signerAmong(List<JWK> candidates, SignedJWT jwt) {
    return candidates.stream().filter(key -> hasSigned(key, jwt)).findFirst();
  }

  private static boolean hasSigned(JWK key, SignedJWT jwt) {
    try {
      return key instanceof RSAKey rsa
          ? rsa.toRSAPublicKey().getModulus().bitLength() >= MIN_RSA_BITS
              && jwt.verify(new RSASSAVerifier(rsa))
          : key instanceof ECKey ec && jwt.verify(new ECDSAVerifier(ec));
    } catch (JOSEException unsuitable) {
      return false;
    }
  }

  private void checkClaims(JWTClaimsSet claims) {
    if (claims.getAudience().stream().noneMatch(config.audiences()::contains)) {
      throw unauthenticated(
          "The JWT has the wrong audience: %s, where oidc-audience is %s."
              .formatted(
                  quote(String.join(",", claims.getAudience())),
                  quote(String.join(",", config.audiences()))));
    } else if (claims.getExpirationTime() == null) {
      throw unauthenticated("The JWT has no expiry, in the claim exp.");
    } else if (claims.getNotBeforeTime() != null) {
      Instant start = claims.getNotBeforeTime().toInstant();
      if (start.isAfter(clock.instant().plus(config.clockSkew()))) {
        throw unauthenticated("The JWT is not valid before %s. Check the clocks.".formatted(start));
      }
    }
  }

  private String callerOf(JWTClaimsSet claims) {
    String claim = config.callerClaim();
    if (!(claims.getClaim(claim) instanceof String name)
        || !AccessRules.isOidcCaller(AccessRules.OIDC_PREFIX + name)) {
      throw unauthenticated(
          "The JWT's claim %s names the caller, and must be 1 to 255 of ASCII's visible characters."
              .formatted(quote(claim)));
    }
    // Many providers let a user give any address.
    Object verified = claims.getClaim("email_verified");
    if (claim.equals("email") && verified != null && !verified.toString().equals("true")) {
      throw unauthenticated("The provider has not verified the JWT's e-mail address.");
    }
    return AccessRules.OIDC_PREFIX + name;
  }

  private static String quote(@Nullable Object value) {
    return value == null ? "none" : UserText.quote(value.toString());
  }

  @Override
  public void close() {
    keys.close();
  }

  /** A JWT whose signature and claims were right. */
  final class Verified implements Credential {
    final String caller;
    private final Instant expiresAt;
    private final JWK key;

    private Verified(String caller, Instant expiresAt, JWK key) {
      this.caller = caller;
      this.expiresAt = expiresAt;
      this.key = key;
    }

    @Override
    public void check() {
      if (!clock.instant().isBefore(expiresAt.plus(config.clockSkew()))) {
        throw unauthenticated(
            "The JWT of %s expired at %s. Get another from the provider."
                .formatted(quote(caller), expiresAt));
      } else if (keys.isWithdrawn(key)) {
        throw unauthenticated("The provider has withdrawn the key that signed the JWT.");
      }
    }

    @Override
    public Optional<Instant> expiry() {
      return Optional.of(expiresAt.plus(config.clockSkew()));
    }
  }
}
