package dev.lockstep.cli.options;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Strings;
import dev.lockstep.wire.UserText;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Refuses an environment variable that looks like a setting and is none. Others may share the
 * prefix: Kubernetes names its variables after services, and so may a user's scripts.
 */
public final class EnvironmentCheck {
  private static final String PREFIX = "LOCKSTEP_";

  /** What Kubernetes gives the address of a service, in the variable SERVICE_PORT. */
  private static final Pattern SERVICE_LINK = Pattern.compile("(tcp|udp|sctp)://.*");

  /** Words that other programs add to such a name, as in LOCKSTEP_DATA_DIR. */
  private static final Pattern ADDED_WORD =
      Pattern.compile(
          "(?<=^LOCKSTEP_)NODE_|_(DIR|DIRECTORY|PATH|FILE|ADDR|ADDRESS|PORT|MS|SECONDS|BYTES|SIZE)$");

  /** In a name this short, two edits make another word. */
  private static final int SHORT_NAME = PREFIX.length() + 5;

  private EnvironmentCheck() {}

  /** Throws {@link UsageException} for a variable that is nearly one of those that count. */
  public static void refuseNearMisses(Map<String, String> environment, Collection<String> known) {
    new TreeMap<>(environment)
        .forEach(
            (name, value) -> {
              if (!known.contains(name)
                  && !value.isEmpty()
                  && !SERVICE_LINK.matcher(value).matches()) {
                nearest(name, known).ifPresent(meant -> refuse(name, meant));
              }
            });
  }

  private static void refuse(String name, String meant) {
    throw new UsageException(
        "The variable %s is not a setting. Did you mean %s? Rename it or unset it."
            .formatted(UserText.quote(name), meant));
  }

  private static Optional<String> nearest(String name, Collection<String> known) {
    String upper = Ascii.toUpperCase(name);
    String whole = lettersOf(upper);
    String bare = lettersOf(ADDED_WORD.matcher(upper).replaceAll(""));
    return IntStream.rangeClosed(0, 2)
        .boxed()
        .flatMap(
            edits ->
                known.stream()
                    .filter(real -> edits < 2 || real.length() > SHORT_NAME)
                    .filter(
                        real ->
                            isWithin(edits, whole, lettersOf(real))
                                || isWithin(edits, bare, lettersOf(real))))
        .findFirst();
  }

  private static String lettersOf(String name) {
    return CharMatcher.anyOf("_-. ").removeFrom(name);
  }

  /** An edit adds, drops or changes a letter, or swaps two neighbours. */
  private static boolean isWithin(int edits, String one, String other) {
    int same = Strings.commonPrefix(one, other).length();
    String a = one.substring(same);
    String b = other.substring(same);
    if (a.isEmpty() || b.isEmpty() || edits == 0) {
      return a.length() + b.length() <= edits;
    }
    boolean swapped =
        a.length() > 1
            && b.length() > 1
            && a.charAt(0) == b.charAt(1)
            && a.charAt(1) == b.charAt(0);
    return isWithin(edits - 1, a.substring(1), b)
        || isWithin(edits - 1, a, b.substring(1))
        || isWithin(edits - 1, a.substring(1), b.substring(1))
        || (swapped && isWithin(edits - 1, a.substring(2), b.substring(2)));
  }
}
