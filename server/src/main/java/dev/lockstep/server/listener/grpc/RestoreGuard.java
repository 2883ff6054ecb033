package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_RESTORE_UNFINISHED;

import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;

/** Keeps a topic from being used while a part of its records could pass for all of them. */
final class RestoreGuard {
  private RestoreGuard() {}

  /** Throws unless the topic is open. */
  static TopicRecord check(TopicRecord topic) {
    if (topic.getRestoring()) {
      throw new ApiException(
          REASON_RESTORE_UNFINISHED,
          "The restore of topic %s is unfinished. Wait for it, run it again if it has stopped, or delete the topic."
              .formatted(UserText.quote(topic.getName())));
    }
    return topic;
  }
}
