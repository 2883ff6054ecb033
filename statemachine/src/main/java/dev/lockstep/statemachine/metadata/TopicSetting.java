package dev.lockstep.statemachine.metadata;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_SETTING;
import static java.util.stream.Collectors.joining;

import com.google.common.primitives.Longs;
import dev.lockstep.internal.state.AlterTopic;
import dev.lockstep.internal.state.Policy;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BiFunction;

/** The settings of a topic, under Kafka's names. */
public enum TopicSetting {
  CLEANUP_POLICY("cleanup.policy", "delete", TopicSetting::policy),
  RETENTION_MS("retention.ms", "-1", between(-1, Long.MAX_VALUE)),
  RETENTION_BYTES("retention.bytes", "-1", between(-1, Long.MAX_VALUE)),
  DELETE_RETENTION_MS("delete.retention.ms", "86400000", between(0, Long.MAX_VALUE)),
  MIN_COMPACTION_LAG_MS("min.compaction.lag.ms", "0", between(0, Long.MAX_VALUE)),
  MAX_COMPACTION_LAG_MS(
      "max.compaction.lag.ms", Long.toString(Long.MAX_VALUE), between(1, Long.MAX_VALUE)),
  /** The default leaves room for a value of a full MiB with its key and headers. */
  MAX_MESSAGE_BYTES("max.message.bytes", "1114112", between(1024, Limits.MAX_BATCH_BYTES));

  private final String key;
  private final String defaultValue;

  @SuppressWarnings("ImmutableEnumChecker") // The functions hold no state.
  private final BiFunction<String, String, String> normalizer;

  TopicSetting(String key, String defaultValue, BiFunction<String, String, String> normalizer) {
    this.key = key;
    this.defaultValue = defaultValue;
    this.normalizer = normalizer;
  }

  public static TopicSetting named(String key) {
    for (TopicSetting setting : values()) {
      if (setting.key.equals(key)) {
        return setting;
      }
    }
    throw new ApiException(
        REASON_INVALID_SETTING,
        "There is no topic setting %s. The settings are %s."
            .formatted(
                UserText.quote(key),
                Arrays.stream(values()).map(s -> s.key).collect(joining(", "))));
  }

  /** Checks each setting by itself, and returns the values in their stored form. */
  public static SortedMap<String, String> normalize(Map<String, String> given) {
    var normalized = new TreeMap<String, String>();
    given.forEach((key, value) -> normalized.put(key, named(key).normalizer.apply(key, value)));
    return normalized;
  }

  /** The topic with the change's settings. */
  public static TopicRecord.Builder altered(TopicRecord topic, AlterTopic change) {
    var settings = new TreeMap<>(topic.getSettingsMap());
    change.getResetList().forEach(settings::remove);
    settings.putAll(change.getSetMap());
    checkConsistent(settings);
    return topic.toBuilder().clearSettings().putAllSettings(settings);
  }

  /** Checks the settings against each other. */
  public static void checkConsistent(Map<String, String> settings) {
    long min = MIN_COMPACTION_LAG_MS.numberIn(settings);
    long max = MAX_COMPACTION_LAG_MS.numberIn(settings);
    if (min > max) {
      throw new ApiException(
          REASON_INVALID_SETTING,
          "min.compaction.lag.ms (%s) cannot be above max.compaction.lag.ms (%s)."
              .formatted(min, max));
    }
  }

  public static SortedMap<String, String> withDefaults(Map<String, String> settings) {
    var all = new TreeMap<>(settings);
    Arrays.stream(values()).forEach(setting -> all.putIfAbsent(setting.key, setting.defaultValue));
    return all;
  }

  public long numberIn(Map<String, String> settings) {
    return Long.parseLong(textIn(settings));
  }

  public static boolean compacts(TopicRecord topic) {
    return CLEANUP_POLICY.textIn(topic.getSettingsMap()).contains("compact");
  }

  public static boolean deletes(TopicRecord topic) {
    return CLEANUP_POLICY.textIn(topic.getSettingsMap()).contains("delete");
  }

  /** The settings as a partition applies them. */
  public static Policy policyOf(TopicRecord topic) {
    Map<String, String> settings = topic.getSettingsMap();
    Policy.Builder policy =
        Policy.newBuilder()
            .setRevision(topic.getRevision())
            .setFenceRevision(topic.getFenceRevision())
            .setCompact(compacts(topic))
            .setDeleteRetentionMs(DELETE_RETENTION_MS.numberIn(settings))
            .setMinLagMs(MIN_COMPACTION_LAG_MS.numberIn(settings))
            .setMaxLagMs(MAX_COMPACTION_LAG_MS.numberIn(settings));
    if (deletes(topic) && RETENTION_MS.numberIn(settings) >= 0) {
      policy.setRetentionMs(RETENTION_MS.numberIn(settings));
    }
    if (deletes(topic) && RETENTION_BYTES.numberIn(settings) >= 0) {
      policy.setRetentionBytes(RETENTION_BYTES.numberIn(settings));
    }
    return policy.build();
  }

  private String textIn(Map<String, String> settings) {
    return settings.getOrDefault(key, defaultValue);
  }

  private static String policy(String key, String value) {
    List<String> parts = Arrays.stream(value.split(",", -1)).map(String::strip).sorted().toList();
    String policy = String.join(",", parts);
    if (!List.of("delete", "compact", "compact,delete").contains(policy)) {
      throw invalid(key, value, "\"delete\", \"compact\" or \"compact,delete\"");
    }
    return policy;
  }

  private static BiFunction<String, String, String> between(long min, long max) {
    return (key, value) -> {
      Long number = Longs.tryParse(value.strip());
      if (number == null || number < min || number > max) {
        String upTo = max == Long.MAX_VALUE ? " up" : " to " + max;
        throw invalid(key, value, "a whole number from " + min + upTo);
      }
      return number.toString();
    };
  }

  private static ApiException invalid(String key, String value, String wanted) {
    return new ApiException(
        REASON_INVALID_SETTING,
        key + " cannot be " + UserText.quote(value) + ". Give " + wanted + ".");
  }
}
