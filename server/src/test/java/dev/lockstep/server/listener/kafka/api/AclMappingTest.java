package dev.lockstep.server.listener.kafka.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Ascii;
import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.server.listener.kafka.api.AclMapping.Wanted;
import java.util.List;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.message.CreateAclsRequestData.AclCreation;
import org.apache.kafka.common.requests.CreateAclsRequest;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AclMappingTest {
  @ParameterizedTest
  @CsvSource({
    "TOPIC, LITERAL, orders, READ, read on topic \"orders\"",
    "TOPIC, PREFIXED, orders., WRITE, write on topic \"orders.\" as a prefix",
    "TOPIC, LITERAL, orders, CREATE, create on topic \"orders\"",
    "TOPIC, LITERAL, *, ALL, admin on topic \"\" as a prefix",
    "GROUP, LITERAL, billing, READ, write on group \"billing\"",
    "GROUP, LITERAL, billing, DESCRIBE, read on group \"billing\"",
    "GROUP, PREFIXED, *, ALL, admin on group \"*\" as a prefix",
    "TRANSACTIONAL_ID, LITERAL, job, WRITE, write on transactional id \"job\"",
    "CLUSTER, LITERAL, kafka-cluster, ALL, admin on the cluster"
  })
  void anAclBecomesARuleAndReadsBackAsItWas(
      ResourceType type,
      PatternType pattern,
      String name,
      AclOperation operation,
      String described) {
    AclCreation acl = allow(type, pattern, name, operation);

    Rule rule = AclMapping.wantedBy(acl).rule().orElseThrow();

    assertThat(describe(rule)).isEqualTo(described);
    assertThat(AclMapping.aclOf("shop", rule)).isEqualTo(CreateAclsRequest.aclBinding(acl));
  }

  @ParameterizedTest
  @CsvSource({
    "TOPIC, orders, DESCRIBE", "GROUP, billing, CREATE", "TOPIC, orders, DELETE",
        "TOPIC, orders, ALTER_CONFIGS",
    "GROUP, billing, DELETE", "TRANSACTIONAL_ID, job, DESCRIBE", "CLUSTER, kafka-cluster, DESCRIBE",
        "CLUSTER, kafka-cluster, CREATE"
  })
  void anOperationIsRefusedIfEveryRuleWouldAllowMore(
      ResourceType type, String name, AclOperation operation) {
    Wanted wanted = AclMapping.wantedBy(allow(type, PatternType.LITERAL, name, operation));

    assertThat(wanted.rule()).isEmpty();
    assertThatThrownBy(() -> wanted.checkImplied(List.of())).hasMessageContaining(operation.name());
  }

  @Test
  void whatRulesCannotSayIsRefused() {
    AclCreation read = allow(ResourceType.TOPIC, PatternType.LITERAL, "orders", AclOperation.READ);

    assertThat(
            List.of(
                read.duplicate().setPermissionType(AclPermissionType.DENY.code()),
                read.duplicate().setHost("192.0.2.1"),
                read.duplicate().setPrincipal("User:*"),
                read.duplicate().setPrincipal("Group:shops"),
                read.duplicate().setResourceType(ResourceType.DELEGATION_TOKEN.code()),
                read.duplicate().setResourceType(ResourceType.CLUSTER.code()),
                read.duplicate().setResourcePatternType(PatternType.MATCH.code()),
                read.duplicate()
                    .setResourcePatternType(PatternType.PREFIXED.code())
                    .setResourceName("")))
        .allSatisfy(
            acl ->
                assertThatThrownBy(() -> AclMapping.wantedBy(acl))
                    .isInstanceOf(InvalidRequestException.class));
  }

  @Test
  void describeIsAcceptedOnlyBesideARuleThatAllowsIt() {
    Wanted describe = onTopics(PatternType.PREFIXED, AclOperation.DESCRIBE);

    List<Rule> writer =
        List.of(onTopics(PatternType.PREFIXED, AclOperation.WRITE).rule().orElseThrow());
    List<Rule> creator =
        List.of(onTopics(PatternType.PREFIXED, AclOperation.CREATE).rule().orElseThrow());
    List<Rule> ofOneTopic =
        List.of(onTopics(PatternType.LITERAL, AclOperation.WRITE).rule().orElseThrow());

    describe.checkImplied(writer);

    assertThatThrownBy(() -> describe.checkImplied(ofOneTopic)).hasMessageContaining("DESCRIBE");
    assertThatThrownBy(() -> describe.checkImplied(creator)).hasMessageContaining("DESCRIBE");
  }

  private static Wanted onTopics(PatternType pattern, AclOperation operation) {
    return AclMapping.wantedBy(allow(ResourceType.TOPIC, pattern, "orders", operation));
  }

  private static AclCreation allow(
      ResourceType type, PatternType pattern, String name, AclOperation operation) {
    return CreateAclsRequest.aclCreation(
        new AclBinding(
            new ResourcePattern(type, name, pattern),
            new AccessControlEntry("User:shop", "*", operation, AclPermissionType.ALLOW)));
  }

  private static String describe(Rule rule) {
    String resource =
        rule.getKind() == ResourceKind.RESOURCE_KIND_CLUSTER
            ? "the cluster"
            : rule.getKind() + " \"" + rule.getName() + "\"";
    return Ascii.toLowerCase(rule.getRight() + " on " + resource)
            .replaceAll("right_|resource_kind_", "")
            .replace('_', ' ')
        + (rule.getPrefix() ? " as a prefix" : "");
  }
}
