package dev.lockstep.server.listener.kafka.api;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import com.google.common.primitives.Doubles;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.DescribeConfigsResponse.ConfigType;

/**
 * Kafka's topic settings that Lockstep does not have. A value that changes nothing here is accepted
 * and not stored. One that promises what Lockstep does not do is refused.
 */
final class FixedSettings {
  /**
   * @param value what holds in Lockstep, whatever was sent
   * @param whyNoOther empty if any value of the type is accepted
   */
  private record Fixed(String value, ConfigType type, String whyNoOther) {}

  private static final String MIN_INSYNC_REPLICAS = "min.insync.replicas";
  private static final String NEVER = Long.toString(Long.MAX_VALUE);
  private static final String ANY_TIMESTAMP = "Lockstep does not refuse a record for its timestamp";
  private static final String NO_THROTTLE = "Lockstep does not throttle chosen replicas";

  private static final ImmutableMap<String, Fixed> DESCRIBED =
      ImmutableMap.<String, Fixed>builder()
          .put(
              "compression.type",
              new Fixed(
                  "producer",
                  ConfigType.STRING,
                  "Lockstep stores each batch as its producer compressed it"))
          .put(
              "message.timestamp.type",
              new Fixed(
                  "CreateTime", ConfigType.STRING, "Lockstep does not change a record's timestamp"))
          .put("message.timestamp.before.max.ms", new Fixed(NEVER, ConfigType.LONG, ANY_TIMESTAMP))
          .put("message.timestamp.after.max.ms", new Fixed(NEVER, ConfigType.LONG, ANY_TIMESTAMP))
          .put(
              "remote.storage.enable",
              new Fixed("false", ConfigType.BOOLEAN, "Lockstep has no tiered storage"))
          .put(
              "unclean.leader.election.enable",
              new Fixed(
                  "false",
                  ConfigType.BOOLEAN,
                  "only an operator can give up acknowledged records, with `lockstep cluster recover`"))
          .put("leader.replication.throttled.replicas", new Fixed("", ConfigType.LIST, NO_THROTTLE))
          .put(
              "follower.replication.throttled.replicas",
              new Fixed("", ConfigType.LIST, NO_THROTTLE))
          .put(
              "max.decompressed.message.bytes",
              new Fixed(
                  Integer.toString(Limits.MAX_UNCOMPRESSED_BATCH_BYTES),
                  ConfigType.INT,
                  "Lockstep has one such limit for all topics"))
          .put("flush.messages", new Fixed("1", ConfigType.LONG, ""))
          .put("flush.ms", new Fixed("0", ConfigType.LONG, ""))
          .put("min.cleanable.dirty.ratio", new Fixed("0.5", ConfigType.DOUBLE, ""))
          // Retention removes batch by batch, so the largest batch is the most that it keeps
          // together.
          .put(
              "segment.bytes",
              new Fixed(Integer.toString(Limits.MAX_BATCH_BYTES), ConfigType.INT, ""))
          .put("segment.ms", new Fixed(NEVER, ConfigType.LONG, ""))
          .put("segment.jitter.ms", new Fixed("0", ConfigType.LONG, ""))
          .put("local.retention.ms", new Fixed("-2", ConfigType.LONG, ""))
          .put("local.retention.bytes", new Fixed("-2", ConfigType.LONG, ""))
          .buildOrThrow();

  /**
   * No value of these would be true. Some are of older releases, whose topics MirrorMaker copies.
   */
  private static final ImmutableMap<String, Fixed> UNDESCRIBED =
      ImmutableMap.<String, Fixed>builder()
          .put(
              "message.timestamp.difference.max.ms",
              new Fixed(NEVER, ConfigType.LONG, ANY_TIMESTAMP))
          .put(
              "errors.deadletterqueue.group.enable",
              new Fixed("false", ConfigType.BOOLEAN, "Lockstep has no share groups"))
          .putAll(
              ignored(
                  ConfigType.INT,
                  "compression.gzip.level",
                  "compression.lz4.level",
                  "compression.zstd.level",
                  "index.interval.bytes",
                  "segment.index.bytes"))
          .putAll(
              ignored(
                  ConfigType.LONG,
                  "file.delete.delay.ms",
                  "remote.copy.lag.ms",
                  "remote.copy.lag.bytes"))
          .putAll(
              ignored(
                  ConfigType.BOOLEAN,
                  "preallocate",
                  "message.downconversion.enable",
                  "remote.log.copy.disable",
                  "remote.log.delete.on.disable"))
          .putAll(ignored(ConfigType.STRING, "message.format.version"))
          .buildOrThrow();

  private FixedSettings() {}

  private static Map<String, Fixed> ignored(ConfigType type, String... names) {
    return Maps.toMap(List.of(names), name -> new Fixed("", type, ""));
  }

  static boolean has(String name) {
    return name.equals(MIN_INSYNC_REPLICAS)
        || DESCRIBED.containsKey(name)
        || UNDESCRIBED.containsKey(name);
  }

  /** Lockstep's own settings of the topic, and these. */
  static SortedMap<String, String> withAll(Topic topic) {
    var all = new TreeMap<>(topic.getSettingsMap());
    DESCRIBED.forEach((name, fixed) -> all.put(name, fixed.value()));
    all.put(MIN_INSYNC_REPLICAS, Integer.toString(majorityOf(topic.getReplicas())));
    return all;
  }

  static ConfigType typeOf(String name) {
    return switch (name) {
      case "cleanup.policy" -> ConfigType.LIST;
      case "max.message.bytes", MIN_INSYNC_REPLICAS -> ConfigType.INT;
      default -> DESCRIBED.containsKey(name) ? fixed(name).type() : ConfigType.LONG;
    };
  }

  private static Fixed fixed(String name) {
    return Objects.requireNonNull(DESCRIBED.getOrDefault(name, UNDESCRIBED.get(name)));
  }

  /** Returns the settings that are left for the broker. Throws if one of the others is refused. */
  static Map<String, String> without(Map<String, String> settings, int replicas) {
    settings.forEach(
        (name, value) -> {
          if (name.equals(MIN_INSYNC_REPLICAS)) {
            checkCopies(value, replicas);
          } else if (has(name)) {
            check(name, value, fixed(name));
          }
        });
    return Maps.filterKeys(settings, name -> !has(name));
  }

  private static void check(String name, String value, Fixed fixed) {
    if (!fixed.whyNoOther().isEmpty() && !fixed.value().equalsIgnoreCase(value.strip())) {
      throw refusal(
          name,
          value,
          fixed.whyNoOther() + ". Leave it out, or give " + UserText.quote(fixed.value()));
    } else if (!isOf(fixed.type(), value.strip())) {
      throw refusal(name, value, "its type is " + Ascii.toLowerCase(fixed.type().name()));
    }
  }

  private static boolean isOf(ConfigType type, String value) {
    return switch (type) {
      case INT -> Ints.tryParse(value) != null;
      case LONG -> Longs.tryParse(value) != null;
      case DOUBLE -> Doubles.tryParse(value) != null;
      case BOOLEAN -> value.equalsIgnoreCase("true") || value.equalsIgnoreCase("false");
      default -> true;
    };
  }

  /** As in Kafka, a number above that of the replicas asks for them all. */
  private static void checkCopies(String value, int replicas) {
    Integer copies = Ints.tryParse(value.strip());
    if (copies == null || copies < 1) {
      throw refusal(MIN_INSYNC_REPLICAS, value, "it is a whole number from 1 up");
    } else if (Math.min(copies, replicas) > majorityOf(replicas)) {
      throw refusal(
          MIN_INSYNC_REPLICAS,
          value,
          "Lockstep acknowledges a write once a majority has it on disk, which is %s of %s replicas. Give at most that, or more replicas"
              .formatted(majorityOf(replicas), replicas));
    }
  }

  private static int majorityOf(int replicas) {
    return replicas / 2 + 1;
  }

  private static RuntimeException refusal(String name, String value, String why) {
    return Errors.INVALID_CONFIG.exception(
        "%s cannot be %s: %s.".formatted(name, UserText.quote(value), why));
  }
}
