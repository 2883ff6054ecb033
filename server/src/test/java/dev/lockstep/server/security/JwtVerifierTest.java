package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.security.MockProvider.newKey;
import static dev.lockstep.server.security.MockProvider.sign;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Ticker;
import com.nimbusds.jose.JOSEObjectType;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.jwk.ECKey;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.gen.OctetSequenceKeyGenerator;
import com.nimbusds.jose.jwk.gen.RSAKeyGenerator;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.PlainJWT;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.runtime.config.OidcConfig;
import dev.lockstep.server.runtime.config.StartupException;
import dev.lockstep.wire.ApiException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Date;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Time passes only when a test says so. */
class JwtVerifierTest {
  @TempDir private Path directory;
  @AutoClose private MockProvider provider;
  @AutoClose private JwtVerifier verifier;
  private final Instant start = Instant.now().truncatedTo(ChronoUnit.SECONDS);
  private final AtomicLong nanos = new AtomicLong();

  @BeforeEach
  void startProvider() {
    provider = new MockProvider(directory);
  }

  @Test
  void aRefusalNamesItsCauseAndNotTheSignature() throws Exception {
    JWK secret = new OctetSequenceKeyGenerator(256).keyID("first").generate();
    trust(provider.config());
    awaitAccepted(signed(claims()));

    assertRefused(signed(claims().audience("billing")), "wrong audience: \"billing\"");
    assertRefused(signed(claims().audience(List.of())), "wrong audience");
    assertRefused(signed(claims().issuer(provider.issuer() + "/")), "wrong issuer");
    assertRefused(signed(claims().expirationTime(Date.from(start))), "expired at " + start);
    assertRefused(signed(claims().expirationTime(null)), "no expiry");
    assertRefused(
        signed(claims().notBeforeTime(Date.from(start.plusSeconds(1)))), "not valid before");
    assertRefused(signed(claims().subject(null)), "claim \"sub\"");
    assertRefused(signed(claims().subject("two\nlines")), "claim \"sub\"");
    assertRefused(sign(newKey("first"), claims()), "signature is wrong");
    assertRefused(new PlainJWT(claims().build()).serialize() + "none", "malformed, unsigned");
    assertRefused(
        sign(secret, new JWSHeader.Builder(JWSAlgorithm.HS256), claims()), "signed with \"HS256\"");
    var logout = new JWSHeader.Builder(JWSAlgorithm.ES256).type(new JOSEObjectType("logout+jwt"));
    assertRefused(sign(provider.key, logout, claims()), "not for signing in");
    assertThat(provider.keyRequests).hasValue(1);
  }

  @Test
  void aFileOfKeysAnotherClaimAndAnAllowanceForClocks() throws Exception {
    JWK rsa = new RSAKeyGenerator(2048).generate();
    Path keys = Files.writeString(directory.resolve("keys.json"), new JWKSet(rsa).toString());
    trust(
        new OidcConfig(
            provider.issuer(),
            List.of("other", MockProvider.AUDIENCE),
            Optional.empty(),
            Optional.of(keys),
            Optional.empty(),
            "email",
            Duration.ofSeconds(30)));
    JWTClaimsSet.Builder ada =
        claims().claim("email", "ada+ops@example.com").expirationTime(Date.from(start));
    String jwt = sign(rsa, ada);

    assertThat(awaitAccepted(jwt)).isEqualTo("oidc:ada+ops@example.com");
    assertRefused(sign(rsa, ada.claim("email_verified", false)), "not verified");
    pass(Duration.ofSeconds(30));
    assertRefused(jwt, "expired at");
    assertThat(provider.keyRequests).hasValue(0);
  }

  @Test
  void aNewKeyIsFetchedAtItsFirstUseAndAWithdrawnOneStopsWorking() {
    trust(provider.config());
    String old = signed(claims());
    awaitAccepted(old);
    Credential open = verifier.verify(old);
    JWK next = newKey("next");

    provider.published = List.of(provider.key, next);
    pass(ProviderKeys.MIN_INTERVAL);
    awaitAccepted(sign(next, claims()));
    open.check();

    provider.published = List.of(next);
    pass(ProviderKeys.REFRESH_INTERVAL);
    soon().untilAsserted(() -> assertThatThrownBy(open::check).hasMessageContaining("withdrawn"));
    pass(ProviderKeys.MIN_INTERVAL);
    soon().untilAsserted(() -> assertRefused(old, "publishes no key \"first\""));
  }

  @Test
  void manyUnknownKeysMakeOneRequest() {
    trust(provider.config());
    awaitAccepted(signed(claims()));
    List<String> strangers =
        IntStream.range(0, 50)
            .mapToObj(
                id ->
                    sign(
                        new ECKey.Builder(provider.key.toECKey()).keyID("key-" + id).build(),
                        claims()))
            .toList();
    pass(Duration.ofSeconds(1));

    assertThat(strangers).allMatch(jwt -> reasonFor(jwt) == REASON_NODE_UNAVAILABLE);
    pass(ProviderKeys.MIN_INTERVAL);

    soon()
        .until(() -> strangers.stream().allMatch(jwt -> reasonFor(jwt) == REASON_UNAUTHENTICATED));
    assertThat(provider.keyRequests).hasValue(2);
  }

  @Test
  void whileTheProviderIsDownKnownKeysServeForADayAndOthersAreToRetry() {
    provider.down = true;
    trust(provider.config());
    String jwt = signed(claims().expirationTime(Date.from(start.plus(Duration.ofDays(9)))));
    awaitUnavailable(jwt);

    provider.down = false;
    pass(ProviderKeys.MIN_INTERVAL);
    awaitAccepted(jwt);

    provider.down = true;
    pass(ProviderKeys.REFRESH_INTERVAL);
    awaitUnavailable(sign(newKey("next"), claims()));
    assertThat(verifier.verify(jwt).caller).isEqualTo("oidc:auth0|17");
    pass(ProviderKeys.MAX_AGE);
    awaitUnavailable(jwt);
  }

  @Test
  void keysComeOnlyFromTheIssuerAndOverTrustedHttps() throws Exception {
    OidcConfig right = provider.config();
    Path other = Authority.trust(directory.resolve("other.ca"), new Authority());
    assertThatThrownBy(loaderOf(right.issuer(), Optional.of(other))::load)
        .hasMessageContaining("SSLHandshakeException");
    assertThatThrownBy(loaderOf(right.issuer() + "/", right.authorities())::load)
        .hasMessageContaining("which oidc-issuer must equal");
    assertThatThrownBy(
            loaderOf(right.issuer().replace("127.0.0.1", "localhost"), right.authorities())::load)
        .hasMessageContaining("SSLHandshakeException");

    provider.keysUrl = directory.resolve("keys.json").toUri().toString();
    assertThatThrownBy(new KeyLoader(right)::load).hasMessageContaining("no https URL");
    assertThatThrownBy(() -> loaderOf(right.issuer(), Optional.of(directory.resolve("missing.ca"))))
        .isInstanceOf(StartupException.class)
        .hasMessageContaining("oidc-ca");
  }

  @Test
  void keysThatNeverEndOrAreTooManyAreGivenUp() throws Exception {
    String keys = provider.keysUrl;
    provider.keysUrl = provider.issuer() + "/endless";
    assertThatThrownBy(new KeyLoader(provider.config(), Duration.ofSeconds(1))::load)
        .hasMessageContaining("has not come whole within 1 s");

    var patient = new KeyLoader(provider.config(), PATIENCE.dividedBy(2));
    provider.keysUrl = provider.issuer() + "/huge";
    assertThatThrownBy(patient::load).hasMessageContaining("over 524288 bytes");
    provider.keysUrl = keys;
    assertThat(patient.load().getKeys()).hasSize(1);
  }

  private static KeyLoader loaderOf(String issuer, Optional<Path> authorities) {
    return new KeyLoader(
        new OidcConfig(
            issuer,
            List.of("any"),
            Optional.empty(),
            Optional.empty(),
            authorities,
            "sub",
            Duration.ZERO));
  }

  private void trust(OidcConfig config) {
    var ticker =
        new Ticker() {
          @Override
          public long read() {
            return nanos.get();
          }
        };
    verifier = new JwtVerifier(config, () -> start.plusNanos(nanos.get()), ticker);
  }

  private void pass(Duration time) {
    nanos.addAndGet(time.toNanos());
  }

  private JWTClaimsSet.Builder claims() {
    return provider.claims("auth0|17");
  }

  private String signed(JWTClaimsSet.Builder claims) {
    return sign(provider.key, claims);
  }

  private String awaitAccepted(String jwt) {
    return soon().ignoreExceptions().until(() -> verifier.verify(jwt).caller, name -> true);
  }

  private void awaitUnavailable(String jwt) {
    soon()
        .untilAsserted(
            () ->
                assertThatThrownBy(() -> verifier.verify(jwt))
                    .hasMessageContaining("cannot get the keys"));
    assertThat(reasonFor(jwt)).isEqualTo(REASON_NODE_UNAVAILABLE);
  }

  private void assertRefused(String jwt, String cause) {
    assertThatThrownBy(() -> verifier.verify(jwt))
        .hasMessageContaining(cause)
        .hasMessageNotContaining(jwt.substring(jwt.length() - 16));
    assertThat(reasonFor(jwt)).isEqualTo(REASON_UNAUTHENTICATED);
  }

  private Reason reasonFor(String jwt) {
    return ((ApiException) catchThrowable(() -> verifier.verify(jwt))).reason();
  }

  private static ConditionFactory soon() {
    return await().atMost(PATIENCE).pollInterval(Duration.ofMillis(10));
  }
}
