package dev.lockstep.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.api.v1.Reason;
import java.time.Duration;
import java.util.regex.Pattern;

/** The fixed rules of consumer groups and transactions. Apply depends on them. */
public final class Coordination {
  /**
   * Its partitions hold no records, but are the coordinators. So they are placed, moved, compared
   * and repaired like any other. No user can create a topic with such a name.
   */
  public static final String TOPIC = "@coordinators";

  public static final int COORDINATORS = 12;

  /** In bytes of UTF-8, so that the names of all groups fit one frame between nodes. */
  public static final int MAX_NAME_LENGTH = 512;

  public static final int MAX_GROUPS_PER_COORDINATOR = 1024;
  public static final int MAX_OFFSETS_PER_COORDINATOR = 131_072;
  public static final int MAX_CLASSIC_MEMBERS = 4096;

  /** The subscriptions and assignments of all of a coordinator's classic groups. */
  public static final int MAX_CLASSIC_BYTES = 32 << 20;

  public static final int MAX_OFFSET_METADATA_BYTES = 4096;
  public static final int MAX_METADATA_BYTES_PER_COORDINATOR = 16 << 20;
  public static final int MAX_IDS_PER_COORDINATOR = 8192;

  /** The most that a group may have at once. */
  public record GroupLimits(int members, int topics, int partitions) {}

  /** A native member reads all its partitions in one stream, which bounds them. */
  public static final GroupLimits NATIVE_GROUP = new GroupLimits(256, 64, 4096);

  public static final GroupLimits KIP_848_GROUP = new GroupLimits(2048, 2048, 16_384);

  /** Members with the same topics share a subscription, and so count once. */
  public static final int MAX_SUBSCRIBED_NAMES_PER_GROUP = 131_072;

  /**
   * The members of a KIP-848 group with their subscriptions. With the rest of the group's row they
   * must fit one frame between nodes, or no replica could be sent a snapshot.
   */
  public static final int MAX_MEMBERSHIP_BYTES = 3 << 20;

  /** It bounds the size of a group's row. */
  public static final int MAX_TOPICS_READ_PER_GROUP = 4096;

  public static final int MAX_PARTITIONS_PER_TRANSACTION = 16_384;
  public static final int MAX_OPEN_PER_PARTITION = 1024;

  /**
   * For a transactional id, and a group without members whose offsets, if any, retention has
   * passed.
   */
  public static final Duration IDLE_EXPIRY = Duration.ofDays(7);

  public static final Duration MIN_TIMEOUT = Duration.ofSeconds(1);
  public static final Duration DEFAULT_SESSION_TIMEOUT = Duration.ofSeconds(10);
  public static final Duration MAX_SESSION_TIMEOUT = Duration.ofMinutes(5);
  public static final Duration MAX_CLASSIC_SESSION_TIMEOUT = Duration.ofMinutes(30);
  public static final Duration DEFAULT_TRANSACTION_TIMEOUT = Duration.ofMinutes(1);
  public static final Duration MAX_TRANSACTION_TIMEOUT = Duration.ofMinutes(15);

  private static final Pattern NAME = Pattern.compile("\\P{Cc}{1," + MAX_NAME_LENGTH + "}");

  private Coordination() {}

  /**
   * Throws {@link ApiException} unless the text can name a group, a member or a transactional id.
   */
  public static void checkName(String what, String name) {
    if (!NAME.matcher(name).matches() || name.getBytes(UTF_8).length > MAX_NAME_LENGTH) {
      throw new ApiException(
          Reason.REASON_INVALID_REQUEST,
          "%s is not a valid %s. Use 1 to %s bytes of UTF-8, and no control character."
              .formatted(UserText.quote(name), what, MAX_NAME_LENGTH));
    }
  }

  /** Throws {@link ApiException} if the count is beyond the limit. */
  public static void checkLimit(int count, int limit, String what) {
    if (count > limit) {
      throw new ApiException(
          Reason.REASON_TOO_LARGE, "There can be at most %s %s.".formatted(limit, what));
    }
  }
}
