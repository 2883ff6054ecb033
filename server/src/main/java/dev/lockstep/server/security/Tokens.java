package dev.lockstep.server.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.ScramKeys;
import dev.lockstep.internal.state.TokenRecord;
import dev.lockstep.statemachine.access.AccessList;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import javax.crypto.spec.SecretKeySpec;

/** A token is its id and 256 random bits. So many need neither a salt nor a slow hash. */
public final class Tokens {
  private static final Pattern FORM = Pattern.compile("lst_([0-9a-f]{16})_[0-9a-f]{64}");
  private static final SecureRandom RANDOM = new SecureRandom();

  /** The fewest that clients accept. */
  public static final int SCRAM_ITERATIONS = 4096;

  private Tokens() {}

  /** The prefix is hex, and at most as long as an id. */
  public static String create(String idPrefix) {
    return "lst_" + idPrefix + randomHex(8).substring(idPrefix.length()) + "_" + randomHex(32);
  }

  /** All that may be kept of it. */
  public static TokenRecord recordOf(String token) {
    return TokenRecord.newBuilder()
        .setId(idOf(token).orElseThrow())
        .setSha256(ByteString.copyFrom(hash(token)))
        .setScramSha256(scramKeys(token, 256))
        .setScramSha512(scramKeys(token, 512))
        .build();
  }

  private static ScramKeys scramKeys(String token, int bits) {
    byte[] salt = idOf(token).orElseThrow().getBytes(UTF_8);
    try {
      byte[] salted =
          SecretKeyFactory.getInstance("PBKDF2WithHmacSHA" + bits)
              .generateSecret(new PBEKeySpec(token.toCharArray(), salt, SCRAM_ITERATIONS, bits))
              .getEncoded();
      Mac hmac = Mac.getInstance("HmacSHA" + bits);
      hmac.init(new SecretKeySpec(salted, hmac.getAlgorithm()));
      byte[] storedKey =
          MessageDigest.getInstance("SHA-" + bits)
              .digest(hmac.doFinal("Client Key".getBytes(UTF_8)));
      return ScramKeys.newBuilder()
          .setStoredKey(ByteString.copyFrom(storedKey))
          .setServerKey(ByteString.copyFrom(hmac.doFinal("Server Key".getBytes(UTF_8))))
          .build();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("Every Java has these algorithms", e);
    }
  }

  static Optional<String> idOf(String token) {
    Matcher parts = FORM.matcher(token);
    return parts.matches() ? Optional.of(parts.group(1)) : Optional.empty();
  }

  static boolean matches(String token, AccessList.Token stored) {
    return MessageDigest.isEqual(hash(token), stored.stored().getSha256().toByteArray());
  }

  private static byte[] hash(String token) {
    return Hashing.sha256().hashString(token, UTF_8).asBytes();
  }

  private static String randomHex(int length) {
    var bytes = new byte[length];
    RANDOM.nextBytes(bytes);
    return HexFormat.of().formatHex(bytes);
  }
}
