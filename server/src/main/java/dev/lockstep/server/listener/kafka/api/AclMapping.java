package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_CLUSTER;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_CREATE;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import com.google.common.collect.ImmutableBiMap;
import com.google.common.collect.ImmutableTable;
import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.api.v1.Rule;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.message.CreateAclsRequestData.AclCreation;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.Resource;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/**
 * Kafka's ACLs as access rules, and back. An ACL that no rule matches is refused, never widened.
 */
final class AclMapping {
  private static final String USER = "User:";
  private static final String ANY = "*";

  /** The one operation that each right stands for. */
  private static final ImmutableTable<ResourceKind, Right, AclOperation> OPERATIONS =
      ImmutableTable.<ResourceKind, Right, AclOperation>builder()
          .put(RESOURCE_KIND_TOPIC, RIGHT_READ, AclOperation.READ)
          .put(RESOURCE_KIND_TOPIC, RIGHT_WRITE, AclOperation.WRITE)
          .put(RESOURCE_KIND_TOPIC, RIGHT_CREATE, AclOperation.CREATE)
          .put(RESOURCE_KIND_TOPIC, RIGHT_ADMIN, AclOperation.ALL)
          .put(RESOURCE_KIND_GROUP, RIGHT_READ, AclOperation.DESCRIBE)
          .put(RESOURCE_KIND_GROUP, RIGHT_WRITE, AclOperation.READ)
          .put(RESOURCE_KIND_GROUP, RIGHT_ADMIN, AclOperation.ALL)
          .put(RESOURCE_KIND_TRANSACTIONAL_ID, RIGHT_WRITE, AclOperation.WRITE)
          .put(RESOURCE_KIND_TRANSACTIONAL_ID, RIGHT_ADMIN, AclOperation.ALL)
          .put(RESOURCE_KIND_CLUSTER, RIGHT_READ, AclOperation.DESCRIBE)
          .put(RESOURCE_KIND_CLUSTER, RIGHT_ADMIN, AclOperation.ALL)
          .buildOrThrow();

  private static final ImmutableBiMap<ResourceKind, ResourceType> TYPES =
      ImmutableBiMap.of(
          RESOURCE_KIND_TOPIC, ResourceType.TOPIC,
          RESOURCE_KIND_GROUP, ResourceType.GROUP,
          RESOURCE_KIND_TRANSACTIONAL_ID, ResourceType.TRANSACTIONAL_ID,
          RESOURCE_KIND_CLUSTER, ResourceType.CLUSTER);

  /**
   * An ACL that allows one caller one operation.
   *
   * @param resource a rule without a right
   */
  record Wanted(String caller, Rule resource, AclOperation operation) {
    /** Empty if none allows just that. To read the cluster is to describe every topic too. */
    Optional<Rule> rule() {
      return OPERATIONS.row(resource.getKind()).entrySet().stream()
          .filter(entry -> entry.getValue() == operation)
          .map(Map.Entry::getKey)
          .filter(right -> right != RIGHT_READ || resource.getKind() != RESOURCE_KIND_CLUSTER)
          .findAny()
          .map(right -> resource.toBuilder().setRight(right).build());
    }

    /** Throws unless the caller's rules make a rule for this needless. */
    void checkImplied(List<Rule> held) {
      boolean implied =
          switch (operation) {
            case DESCRIBE, DESCRIBE_CONFIGS ->
                held.stream()
                    .anyMatch(rule -> rule.getRight() != RIGHT_CREATE && isCoveredBy(rule));
            case IDEMPOTENT_WRITE -> resource.getKind() == RESOURCE_KIND_CLUSTER;
            case CREATE ->
                held.stream().anyMatch(rule -> rule.getRight() == RIGHT_ADMIN && isCoveredBy(rule));
            default -> false;
          };
      if (!implied && operation == AclOperation.CREATE) {
        throw refusal("Lockstep allows CREATE only on topics. For all of them, give the name *.");
      } else if (!implied) {
        throw refusal(
            "No rule of Lockstep allows only %s on a %s. Give Read or Write, which include Describe, or All; or see `lockstep access grant`."
                .formatted(operation, TYPES.get(resource.getKind())));
      }
    }

    private boolean isCoveredBy(Rule rule) {
      return rule.getKind() == resource.getKind()
          && (rule.getPrefix()
              ? resource.getName().startsWith(rule.getName())
              : !resource.getPrefix() && resource.getName().equals(rule.getName()));
    }
  }

  private AclMapping() {}

  /** Throws unless rules can name its caller and its resource. */
  static Wanted wantedBy(AclCreation acl) {
    if (acl.permissionType() != AclPermissionType.ALLOW.code()) {
      throw refusal("Lockstep's rules only allow. Whatever none allows is denied.");
    } else if (!acl.host().equals(ANY)) {
      throw refusal("Lockstep's rules hold from every host. Give * as the host.");
    } else if (!acl.principal().startsWith(USER) || acl.principal().equals(USER + ANY)) {
      throw refusal("A rule of Lockstep is for one caller. Give the principal as User:NAME.");
    }
    return new Wanted(
        acl.principal().substring(USER.length()),
        resourceOf(acl),
        AclOperation.fromCode(acl.operation()));
  }

  private static Rule resourceOf(AclCreation acl) {
    ResourceKind kind = TYPES.inverse().get(ResourceType.fromCode(acl.resourceType()));
    PatternType pattern = PatternType.fromCode(acl.resourcePatternType());
    String name = acl.resourceName();
    if (kind == null) {
      throw refusal(
          "Lockstep has rules only for topics, groups, transactional ids and the cluster.");
    } else if (!pattern.isSpecific() || name.isEmpty()) {
      throw refusal(
          "Give a literal name or a prefix that is not empty. The name * stands for all.");
    }
    Rule.Builder rule = Rule.newBuilder().setKind(kind);
    if (kind == RESOURCE_KIND_CLUSTER) {
      if (pattern != PatternType.LITERAL || !name.equals(Resource.CLUSTER_NAME)) {
        throw refusal("The cluster's name in an ACL is " + Resource.CLUSTER_NAME + ".");
      }
      return rule.build();
    }
    return (pattern == PatternType.LITERAL && name.equals(ANY)
            ? rule.setPrefix(true)
            : rule.setName(name).setPrefix(pattern == PatternType.PREFIXED))
        .build();
  }

  static AclBinding aclOf(String caller, Rule rule) {
    boolean everyName = rule.getPrefix() && rule.getName().isEmpty();
    String name = rule.getKind() == RESOURCE_KIND_CLUSTER ? Resource.CLUSTER_NAME : rule.getName();
    return new AclBinding(
        new ResourcePattern(
            TYPES.get(rule.getKind()),
            everyName ? ANY : name,
            rule.getPrefix() && !everyName ? PatternType.PREFIXED : PatternType.LITERAL),
        new AccessControlEntry(
            USER + caller,
            ANY,
            OPERATIONS.get(rule.getKind(), rule.getRight()),
            AclPermissionType.ALLOW));
  }

  private static RuntimeException refusal(String why) {
    return Errors.INVALID_REQUEST.exception(why);
  }
}
