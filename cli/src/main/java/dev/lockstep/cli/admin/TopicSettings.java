package dev.lockstep.cli.admin;

import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.wire.UserText;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The values of {@code --set}. Only the cluster knows which settings exist and what they take. */
final class TopicSettings {
  private static final Pattern HAS_UNIT = Pattern.compile("\\d.*[a-zA-Z]");

  private TopicSettings() {}

  static String policyOf(Map<String, String> settings) {
    return settings.getOrDefault("cleanup.policy", "delete");
  }

  /** Given all of a topic's settings, a warning for each limit that its policy ignores. */
  static List<String> notesOn(Map<String, String> settings) {
    if (!policyOf(settings).equals("compact")) {
      return List.of();
    }
    return Stream.of("retention.ms", "retention.bytes")
        .filter(key -> !settings.getOrDefault(key, "-1").equals("-1"))
        .map(
            "Note: %s has no effect while cleanup.policy is compact. To apply it, use compact,delete."
                ::formatted)
        .toList();
  }

  /** The API takes plain numbers, so {@code retention.ms=7d} is worked out here. */
  static Map<String, String> parse(List<String> assignments) {
    var settings = new LinkedHashMap<String, String>();
    for (String assignment : assignments) {
      int equals = assignment.indexOf('=');
      UsageException.check(
          equals > 0, "--set takes KEY=VALUE, but got " + UserText.quote(assignment) + ".");
      String key = assignment.substring(0, equals);
      String earlier = settings.put(key, withoutUnit(key, assignment.substring(equals + 1)));
      UsageException.check(earlier == null, "--set names " + UserText.quote(key) + " twice.");
    }
    return settings;
  }

  private static String withoutUnit(String key, String value) {
    if (!HAS_UNIT.matcher(value).matches()) {
      return value;
    }
    try {
      if (key.endsWith(".ms")) {
        return Long.toString(Units.duration(value).toMillis());
      }
      return key.endsWith(".bytes") ? Long.toString(Units.bytes(value)) : value;
    } catch (IllegalArgumentException e) {
      throw new UsageException("--set " + UserText.quote(key), e);
    }
  }
}
