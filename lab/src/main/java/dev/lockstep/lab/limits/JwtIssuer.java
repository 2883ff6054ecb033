package dev.lockstep.lab.limits;

import com.google.common.collect.ImmutableMap;
import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.RSASSASigner;
import com.nimbusds.jose.crypto.opts.AllowWeakRSAKey;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.RSAKey;
import com.nimbusds.jose.jwk.gen.RSAKeyGenerator;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.LabException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.ParseException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Stands for an OpenID Connect provider, whose keys the nodes read from a file. */
record JwtIssuer(JWKSet keys) {
  /** The nodes work in the directory that has their data directories. */
  static final ImmutableMap<String, String> SETTINGS =
      ImmutableMap.of(
          "oidc-issuer", "lab", "oidc-audience", "lockstep", "oidc-jwks-file", "keys.json");

  static final int LEAST_BITS = 2048;

  /** Its keys are of that size, and of a byte less. They are made at the first call. */
  static JwtIssuer of(NodeProcess node) {
    Path file = node.data().resolveSibling(node.flag("oidc-jwks-file").orElseThrow());
    try {
      if (!Files.exists(file)) {
        var made = new JWKSet(List.of(newKey(LEAST_BITS), newKey(LEAST_BITS - Byte.SIZE)));
        Files.writeString(file, made.toString(/* publicKeysOnly= */ false));
      }
      return new JwtIssuer(JWKSet.load(file.toFile()));
    } catch (IOException | ParseException e) {
      throw new LabException("Cannot make the provider's keys", e);
    }
  }

  /** For nodes that download the keys from this HOST:PORT. */
  static Map<String, String> settingsFor(String provider) {
    var settings = new HashMap<>(SETTINGS);
    settings.remove("oidc-jwks-file");
    settings.put("oidc-jwks-url", "http://" + provider + "/keys");
    return settings;
  }

  /** With one key, which no node has seen. */
  static JwtIssuer withNewKey() {
    return new JwtIssuer(new JWKSet(newKey(LEAST_BITS)));
  }

  private static JWK newKey(int bits) {
    try {
      return new RSAKeyGenerator(bits, /* allowWeakKeys= */ true)
          .keyIDFromThumbprint(true)
          .generate();
    } catch (JOSEException e) {
      throw new LabException("Cannot make a key", e);
    }
  }

  /** The longest JWT that has at most so many characters. */
  String padded(String subject, Instant expiry, int length) {
    // Base64 makes four characters of three.
    int padding = (length - sign(LEAST_BITS, subject, expiry, 0).length()) * 3 / 4 + 1;
    while (sign(LEAST_BITS, subject, expiry, padding).length() > length) {
      padding--;
    }
    return sign(LEAST_BITS, subject, expiry, padding);
  }

  String sign(int bits, String subject, Instant expiry, int padding) {
    RSAKey key =
        keys.getKeys().stream()
            .filter(each -> each.size() == bits)
            .findAny()
            .orElseThrow()
            .toRSAKey();
    var jwt =
        new SignedJWT(
            new JWSHeader.Builder(JWSAlgorithm.RS256).keyID(key.getKeyID()).build(),
            new JWTClaimsSet.Builder()
                .issuer(SETTINGS.get("oidc-issuer"))
                .audience(SETTINGS.get("oidc-audience"))
                .subject(subject)
                .claim("exp", expiry.getEpochSecond())
                .claim("padding", "x".repeat(padding))
                .build());
    try {
      jwt.sign(new RSASSASigner(key, Set.of(AllowWeakRSAKey.getInstance())));
    } catch (JOSEException e) {
      throw new LabException("Cannot sign a JWT", e);
    }
    return jwt.serialize();
  }
}
