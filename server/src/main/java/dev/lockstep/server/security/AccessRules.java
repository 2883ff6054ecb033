package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_CLUSTER;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_CREATE;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static dev.lockstep.api.v1.Right.RIGHT_UNSPECIFIED;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.api.v1.Traffic;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import java.util.Locale;
import java.util.regex.Pattern;

/** What a rule means, and which ones make sense. */
public final class AccessRules {
  /** No other caller's name has a colon, so a provider cannot name one of those, nor a node. */
  public static final String OIDC_PREFIX = "oidc:";

  private static final Pattern OIDC_CALLER = Pattern.compile(OIDC_PREFIX + "[!-~]{1,255}");
  private static final Pattern CALLER = Pattern.compile("[a-zA-Z0-9][a-zA-Z0-9._@-]{0,63}");
  private static final Pattern TOPIC =
      Pattern.compile("[a-zA-Z0-9._-]{1," + Limits.MAX_TOPIC_NAME_LENGTH + "}");

  private AccessRules() {}

  static boolean allows(Rule rule, Right right, ResourceKind kind, String resource) {
    boolean admin = rule.getRight() == RIGHT_ADMIN;
    if (admin && rule.getKind() == RESOURCE_KIND_CLUSTER) {
      return true;
    }
    return (admin || rule.getRight() == right)
        && rule.getKind() == kind
        && (rule.getPrefix()
            ? resource.startsWith(rule.getName())
            : resource.equals(rule.getName()));
  }

  static boolean isCallerName(String name) {
    return CALLER.matcher(name).matches();
  }

  public static boolean isOidcCaller(String name) {
    return OIDC_CALLER.matcher(name).matches();
  }

  public static String checkedCaller(String name) {
    if (!isCallerName(name) && !isOidcCaller(name)) {
      throw invalid(
          UserText.quote(name)
              + " is not a valid name for a caller. Use 1 to 64 of a-z, A-Z, 0-9, '.', '_', '@' and '-', beginning with a letter or digit. For a JWT's caller, put oidc: before its name.");
    }
    return name;
  }

  /** Refuses one that could allow nothing, and drops fields that this release does not know. */
  public static Rule checked(Rule rule) {
    Right right = rule.getRight();
    String name = rule.getName();
    boolean everyName = rule.getPrefix() && name.isEmpty();
    require(
        right != RIGHT_UNSPECIFIED && right != Right.UNRECOGNIZED,
        "A rule needs a right: read, write, create or admin.");
    require(
        right != RIGHT_CREATE || rule.getKind() == RESOURCE_KIND_TOPIC,
        "The right create is only for topics. For all of them, give an empty prefix.");
    switch (rule.getKind()) {
      case RESOURCE_KIND_TOPIC ->
          require(
              everyName || TOPIC.matcher(name).matches(),
              "No topic can be called %s. To cover several, give a prefix."
                  .formatted(UserText.quote(name)));
      case RESOURCE_KIND_GROUP, RESOURCE_KIND_TRANSACTIONAL_ID -> {
        if (!everyName) {
          Coordination.checkName("name in the rule", name);
          require(
              !name.endsWith("*"),
              "A rule has no wildcards. To cover several names, give a prefix.");
        }
        require(
            right != RIGHT_READ || rule.getKind() == RESOURCE_KIND_GROUP,
            "A transactional id has nothing to read. Give the right write.");
      }
      case RESOURCE_KIND_CLUSTER -> {
        require(
            name.isEmpty() && !rule.getPrefix(),
            "A rule for the cluster takes no name and no prefix.");
        require(right != RIGHT_WRITE, "The rights on the cluster are read and admin.");
      }
      case RESOURCE_KIND_UNSPECIFIED, UNRECOGNIZED ->
          throw invalid("A rule needs a kind: topic, group, transactional id or cluster.");
    }
    return Rule.newBuilder()
        .setRight(right)
        .setKind(rule.getKind())
        .setName(name)
        .setPrefix(rule.getPrefix())
        .build();
  }

  static String describe(ResourceKind kind, String resource) {
    return kind == RESOURCE_KIND_CLUSTER
        ? "the cluster"
        : lowerCase(kind, "RESOURCE_KIND_").replace('_', ' ') + " " + UserText.quote(resource);
  }

  static String nameOf(Right right) {
    return lowerCase(right, "RIGHT_");
  }

  static String nameOf(Traffic traffic) {
    return lowerCase(traffic, "TRAFFIC_");
  }

  private static String lowerCase(Enum<?> value, String prefix) {
    return value.name().substring(prefix.length()).toLowerCase(Locale.ROOT);
  }

  private static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw invalid(otherwise);
    }
  }

  private static ApiException invalid(String message) {
    return new ApiException(REASON_INVALID_REQUEST, message);
  }
}
