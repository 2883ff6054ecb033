package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_CLUSTER;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_CREATE;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import dev.lockstep.server.security.Caller;
import java.util.Arrays;
import org.apache.kafka.common.acl.AclOperation;

/** Which of Kafka's operations a caller's rights amount to, as a bit for each. */
final class AuthorizedOperations {
  private AuthorizedOperations() {}

  static int onTopic(Caller caller, String topic) {
    return bits(
            caller.mayDescribe(RESOURCE_KIND_TOPIC, topic),
            AclOperation.DESCRIBE,
            AclOperation.DESCRIBE_CONFIGS)
        | bits(caller.may(RIGHT_READ, RESOURCE_KIND_TOPIC, topic), AclOperation.READ)
        | bits(caller.may(RIGHT_WRITE, RESOURCE_KIND_TOPIC, topic), AclOperation.WRITE)
        | bits(caller.may(RIGHT_CREATE, RESOURCE_KIND_TOPIC, topic), AclOperation.CREATE)
        | bits(
            caller.may(RIGHT_ADMIN, RESOURCE_KIND_TOPIC, topic),
            AclOperation.DELETE,
            AclOperation.ALTER,
            AclOperation.ALTER_CONFIGS);
  }

  static int onGroup(Caller caller, String group) {
    return bits(caller.mayDescribe(RESOURCE_KIND_GROUP, group), AclOperation.DESCRIBE)
        | bits(caller.may(RIGHT_WRITE, RESOURCE_KIND_GROUP, group), AclOperation.READ)
        | bits(caller.may(RIGHT_ADMIN, RESOURCE_KIND_GROUP, group), AclOperation.DELETE);
  }

  static int onCluster(Caller caller) {
    return bits(
            caller.may(RIGHT_READ, RESOURCE_KIND_CLUSTER, ""),
            AclOperation.DESCRIBE,
            AclOperation.DESCRIBE_CONFIGS)
        | bits(
            caller.may(RIGHT_ADMIN, RESOURCE_KIND_CLUSTER, ""),
            AclOperation.CREATE,
            AclOperation.ALTER,
            AclOperation.ALTER_CONFIGS,
            AclOperation.CLUSTER_ACTION)
        | bits(caller.mayAnywhere(RIGHT_WRITE, RESOURCE_KIND_TOPIC), AclOperation.IDEMPOTENT_WRITE);
  }

  private static int bits(boolean allowed, AclOperation... operations) {
    return allowed
        ? Arrays.stream(operations).mapToInt(operation -> 1 << operation.code()).sum()
        : 0;
  }
}
