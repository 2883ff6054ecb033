package dev.lockstep.client.admin;

/**
 * An ACL entry: a right on a resource. Any right but {@code CREATE} also lets a caller describe the
 * resource.
 *
 * @param name empty for the cluster
 * @param prefix whether it is for every name that begins with {@code name}
 */
public record AccessRule(Right right, Kind kind, String name, boolean prefix) {
  public enum Right {
    /** A topic's records; a group's offsets; the cluster's status, metrics and console. */
    READ,
    /**
     * Producing to a topic; joining a group and committing its offsets; using a transactional id.
     */
    WRITE,
    /** Both, and creating, changing and deleting. On the cluster: everything. */
    ADMIN,
    /** Creating a topic, and nothing else. */
    CREATE
  }

  public enum Kind {
    TOPIC,
    GROUP,
    TRANSACTIONAL_ID,
    CLUSTER
  }

  public static AccessRule onTopic(Right right, String name) {
    return new AccessRule(right, Kind.TOPIC, name, /* prefix= */ false);
  }

  public static AccessRule onGroup(Right right, String name) {
    return new AccessRule(right, Kind.GROUP, name, /* prefix= */ false);
  }

  public static AccessRule onTransactionalId(Right right, String name) {
    return new AccessRule(right, Kind.TRANSACTIONAL_ID, name, /* prefix= */ false);
  }

  public static AccessRule onCluster(Right right) {
    return new AccessRule(right, Kind.CLUSTER, "", /* prefix= */ false);
  }

  public AccessRule asPrefix() {
    return new AccessRule(right, kind, name, /* prefix= */ true);
  }
}
