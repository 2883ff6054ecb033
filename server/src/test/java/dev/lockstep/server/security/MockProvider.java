package dev.lockstep.server.security;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import com.google.common.net.InetAddresses;
import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.factories.DefaultJWSSignerFactory;
import com.nimbusds.jose.jwk.Curve;
import com.nimbusds.jose.jwk.ECKey;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.gen.ECKeyGenerator;
import com.nimbusds.jose.util.JSONObjectUtils;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.OidcConfig;
import dev.lockstep.wire.tls.TlsFiles;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicInteger;

/** An OpenID Connect provider on loopback, whose HTTPS has an authority of its own. */
public final class MockProvider implements AutoCloseable {
  public static final String AUDIENCE = "lockstep";

  final JWK key = newKey("first");
  final AtomicInteger keyRequests = new AtomicInteger();
  volatile List<JWK> published = List.of(key);
  volatile boolean down;
  volatile String keysUrl;

  /** The server's own thread would answer nobody else while one call is stuck. */
  private final ExecutorService threads = Threads.pool("provider", 4);

  private final HttpsServer server;
  private final TlsFiles files;

  public MockProvider(Path directory) {
    var authority = new Authority();
    files = authority.node("provider").writeTo(directory, "provider", authority);
    try {
      server =
          HttpsServer.create(new InetSocketAddress(InetAddresses.forString("127.0.0.1"), 0), 0);
      server.setHttpsConfigurator(new HttpsConfigurator(Authority.contextOf(files)));
    } catch (IOException | GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
    keysUrl = issuer() + "/keys";
    server.createContext(
        "/realm/.well-known/openid-configuration",
        call ->
            answer(
                call,
                JSONObjectUtils.toJSONString(Map.of("issuer", issuer(), "jwks_uri", keysUrl))));
    server.createContext(
        "/realm/keys",
        call -> {
          keyRequests.incrementAndGet();
          answer(call, new JWKSet(published).toString());
        });
    server.createContext("/realm/endless", MockProvider::answerEndlessly);
    server.createContext(
        "/realm/huge", call -> answer(call, " ".repeat(ProviderClient.MAX_DOCUMENT_BYTES + 1)));
    server.setExecutor(threads);
    server.start();
  }

  private void answer(HttpExchange call, String json) throws IOException {
    try (call) {
      byte[] body = json.getBytes(UTF_8);
      call.sendResponseHeaders(down ? 503 : 200, body.length);
      call.getResponseBody().write(body);
    }
  }

  /** It sends a byte now and then, until the node hangs up. */
  private static void answerEndlessly(HttpExchange call) throws IOException {
    try (call) {
      call.sendResponseHeaders(200, 0);
      await()
          .pollInSameThread()
          .atMost(PATIENCE)
          .until(
              () -> {
                call.getResponseBody().write(' ');
                call.getResponseBody().flush();
                return false;
              });
    }
  }

  String issuer() {
    return "https://127.0.0.1:" + server.getAddress().getPort() + "/realm";
  }

  /** By discovery, and with no allowance for clocks. */
  public OidcConfig config() {
    return new OidcConfig(
        issuer(),
        List.of(AUDIENCE),
        Optional.empty(),
        Optional.empty(),
        Optional.of(files.authorities()),
        "sub",
        Duration.ZERO);
  }

  public String jwt(String subject, Duration lifetime) {
    return sign(key, claims(subject).expirationTime(Date.from(Instant.now().plus(lifetime))));
  }

  JWTClaimsSet.Builder claims(String subject) {
    return new JWTClaimsSet.Builder()
        .issuer(issuer())
        .audience(AUDIENCE)
        .subject(subject)
        .expirationTime(Date.from(Authority.tomorrow()));
  }

  static JWK newKey(String id) {
    try {
      return new ECKeyGenerator(Curve.P_256).keyID(id).generate();
    } catch (JOSEException e) {
      throw new IllegalStateException(e);
    }
  }

  static String sign(JWK key, JWTClaimsSet.Builder claims) {
    JWSAlgorithm algorithm = key instanceof ECKey ? JWSAlgorithm.ES256 : JWSAlgorithm.RS256;
    return sign(key, new JWSHeader.Builder(algorithm).keyID(key.getKeyID()), claims);
  }

  static String sign(JWK key, JWSHeader.Builder header, JWTClaimsSet.Builder claims) {
    try {
      var jwt = new SignedJWT(header.build(), claims.build());
      jwt.sign(new DefaultJWSSignerFactory().createJWSSigner(key));
      return jwt.serialize();
    } catch (JOSEException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
  }
}
