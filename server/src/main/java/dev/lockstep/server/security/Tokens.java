package dev.lockstep.server.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.TokenRecord;
import dev.lockstep.statemachine.access.AccessList;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A token is its id and 256 random bits. So many need neither a salt nor a slow hash. */
public final class Tokens {
  private static final Pattern FORM = Pattern.compile("lst_([0-9a-f]{16})_[0-9a-f]{64}");
  private static final SecureRandom RANDOM = new SecureRandom();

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
        .build();
  }

  static Optional<String> idOf(String token) {
    Matcher parts = FORM.matcher(token);
    return parts.matches() ? Optional.of(parts.group(1)) : Optional.empty();
  }

  static boolean matches(String token, AccessList.Token stored) {
    return MessageDigest.isEqual(hash(token), stored.sha256().toByteArray());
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
