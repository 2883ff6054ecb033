package dev.lockstep.server.listener.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.DeleteAclsRequest;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;

/** Adding, listing and removing ACLs. */
abstract class AclAdminCases extends WithKafkaAdmin {
  @Test
  void theAclsOfAProducerAndAConsumerAreAddedAndRemoved() throws Exception {
    var topics = new ResourcePattern(ResourceType.TOPIC, "orders.", PatternType.PREFIXED);
    var input = new ResourcePattern(ResourceType.TOPIC, "carts", PatternType.LITERAL);
    var group = new ResourcePattern(ResourceType.GROUP, "billing", PatternType.LITERAL);
    var job = new ResourcePattern(ResourceType.TRANSACTIONAL_ID, "job", PatternType.LITERAL);
    var whole = new ResourcePattern(ResourceType.CLUSTER, "kafka-cluster", PatternType.LITERAL);
    List<AclBinding> stored =
        List.of(
            allow(topics, AclOperation.WRITE),
            allow(topics, AclOperation.CREATE),
            allow(job, AclOperation.WRITE),
            allow(input, AclOperation.READ),
            allow(group, AclOperation.READ));
    List<AclBinding> implied =
        List.of(
            allow(topics, AclOperation.DESCRIBE),
            allow(job, AclOperation.DESCRIBE),
            allow(input, AclOperation.DESCRIBE),
            allow(whole, AclOperation.IDEMPOTENT_WRITE));
    List<AclBinding> all = Stream.concat(implied.stream(), stored.stream()).toList();
    assertRefused(
        admin.createAcls(implied.subList(0, 1)).all(), Errors.INVALID_REQUEST, "DESCRIBE");

    // As kafka-acls sends them: a request for each resource.
    for (var ofResource : Multimaps.index(all, AclBinding::pattern).asMap().values()) {
      admin.createAcls(ofResource).all().get();
    }

    assertThat(admin.describeAcls(AclBindingFilter.ANY).values().get())
        .containsExactlyInAnyOrderElementsOf(stored);
    assertThat(admin.deleteAcls(List.of(allow(topics, AclOperation.READ).toFilter())).all().get())
        .isEmpty();
    assertThat(admin.deleteAcls(Lists.transform(all, AclBinding::toFilter)).all().get())
        .containsExactlyInAnyOrderElementsOf(stored);
    assertThat(admin.describeAcls(AclBindingFilter.ANY).values().get()).isEmpty();
  }

  @Test
  void aFilterWithAnUnknownOperationIsRefused() throws Exception {
    var filter = DeleteAclsRequest.deleteAclsFilter(AclBindingFilter.ANY).setOperation((byte) 99);
    var request = new DeleteAclsRequestData().setFilters(List.of(filter));

    assertThat(connectTo("n1").call(request, 3, DeleteAclsResponseData.class).filterResults())
        .extracting(answer -> Errors.forCode(answer.errorCode()))
        .containsExactly(Errors.INVALID_REQUEST);
  }

  private static AclBinding allow(ResourcePattern resource, AclOperation operation) {
    return new AclBinding(
        resource, new AccessControlEntry("User:shop", "*", operation, AclPermissionType.ALLOW));
  }
}
