package dev.lockstep.server.security;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_CLUSTER;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.wire.ApiException;
import java.util.List;

/** What a call requires of its caller. */
@FunctionalInterface
public interface Permission {
  /** For a call that checks each of its parts, so that one does not fail the rest. */
  Permission ANY_RULE = caller -> {};

  /** Throws {@link ApiException} unless the caller has it now. */
  void check(Caller caller);

  static Permission onTopic(Right right, String topic) {
    return caller -> caller.require(right, RESOURCE_KIND_TOPIC, topic);
  }

  static Permission onTopics(Right right, List<String> topics) {
    return caller -> topics.forEach(topic -> caller.require(right, RESOURCE_KIND_TOPIC, topic));
  }

  static Permission onGroup(Right right, String group) {
    return caller -> caller.require(right, RESOURCE_KIND_GROUP, group);
  }

  static Permission onCluster(Right right) {
    return caller -> caller.require(right, RESOURCE_KIND_CLUSTER, "");
  }

  static Permission toDescribe(ResourceKind kind, String resource) {
    return caller -> caller.requireDescribe(kind, resource);
  }

  static Permission onTransactionalId(String id) {
    return caller -> caller.require(RIGHT_WRITE, RESOURCE_KIND_TRANSACTIONAL_ID, id);
  }

  /** To use the transactional id with a producer id that was issued to the caller. */
  static Permission toTransact(String id, long producerId) {
    return onTransactionalId(id).and(caller -> caller.requireOwnership(producerId));
  }

  default Permission and(Permission other) {
    return caller -> {
      check(caller);
      other.check(caller);
    };
  }
}
