package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_RESTORE_UNFINISHED;
import static dev.lockstep.api.v1.Reason.REASON_WRONG_CLEANUP_POLICY;

import com.google.common.base.CharMatcher;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.metadata.TopicSetting;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;

/** Which calls a topic takes. Each method throws {@link ApiException}, or returns its argument. */
final class TopicChecks {
  private static final CharMatcher IN_NAME =
      CharMatcher.inRange('a', 'z')
          .or(CharMatcher.inRange('A', 'Z'))
          .or(CharMatcher.anyOf("0123456789._-"))
          .precomputed();

  private TopicChecks() {}

  static String validName(String name) {
    if (!isWellFormed(notInternal(name))) {
      throw ApiErrors.invalid(
          "%s is not a valid topic name. Use 1 to %s of a-z, A-Z, 0-9, '.', '_' and '-'."
              .formatted(UserText.quote(name), Limits.MAX_TOPIC_NAME_LENGTH));
    }
    return name;
  }

  /** Not empty, "." or "..". No regex, since one heartbeat can have thousands of names. */
  static boolean isWellFormed(String name) {
    return name.length() <= Limits.MAX_TOPIC_NAME_LENGTH
        && !"..".startsWith(name)
        && IN_NAME.matchesAllOf(name);
  }

  static boolean isInternal(String name) {
    return name.equals(Coordination.TOPIC);
  }

  static String notInternal(String name) {
    if (isInternal(name)) {
      throw ApiErrors.invalid(
          name + " is the cluster's own. It takes no records, and cannot be changed or deleted.");
    }
    return name;
  }

  static TopicRecord notInternal(TopicRecord topic) {
    notInternal(topic.getName());
    return topic;
  }

  /** During a restore, a part of its records could pass for all of them. */
  static TopicRecord notRestoring(TopicRecord topic) {
    if (topic.getRestoring()) {
      throw new ApiException(
          REASON_RESTORE_UNFINISHED,
          "The restore of topic %s is unfinished. Wait for it, run it again if it has stopped, or delete the topic."
              .formatted(UserText.quote(topic.getName())));
    }
    return topic;
  }

  static Partition compacted(Partition partition, String toDo) {
    return require(TopicSetting.compacts(partition.topic()), partition, toDo, "compact");
  }

  /** A compacted topic promises each key's latest record, unless its policy says otherwise. */
  static Partition trimmable(Partition partition) {
    return require(TopicSetting.deletes(partition.topic()), partition, "trim it", "delete");
  }

  private static Partition require(boolean has, Partition partition, String toDo, String policy) {
    if (!has) {
      throw new ApiException(
          REASON_WRONG_CLEANUP_POLICY,
          "The cleanup.policy of topic %s does not include %s. Add that to %s."
              .formatted(UserText.quote(partition.topic().getName()), policy, toDo));
    }
    return partition;
  }
}
