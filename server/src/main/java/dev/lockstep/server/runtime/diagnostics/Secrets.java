package dev.lockstep.server.runtime.diagnostics;

import dev.lockstep.wire.UserText;
import java.util.regex.Pattern;

/** Takes out of a text whatever looks like a credential, or like a dump of bytes. */
final class Secrets {
  private static final Pattern SECRET =
      Pattern.compile(
          String.join(
              "|",
              // A JSON Web Token, or its beginning.
              "eyJ[\\w-]{8,}+[\\w.*-]*+",
              "(?<=(?i:bearer|basic) )[\\w.~+/=-]{16,}+",
              // The rest of a line with a private key, and the lines of one.
              "(?<=PRIVATE KEY-----).++",
              "(?<=^|\\s)[A-Za-z0-9+/]{64}(?=$|\\s)",
              // The user and the password in a URL.
              "(?<=://)[^/@\\s]++(?=@)",
              // Netty dumps what it cannot parse. The longest id that a node logs has 16 digits.
              "\\p{XDigit}{24,}+"));

  private Secrets() {}

  static String hide(String line) {
    return SECRET.matcher(UserText.withoutSecrets(line)).replaceAll("***");
  }
}
