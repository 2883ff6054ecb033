package dev.lockstep.server.listener.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterConfigsRequestData.AlterConfigsResource;
import org.apache.kafka.common.message.AlterConfigsResponseData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.DeleteAclsRequest;
import org.junit.jupiter.api.Test;

/** Requests to a node that has lost its majority. */
abstract class StaleNodeAdminCases extends WithKafkaAdmin {
  @Test
  void aNodeThatMayHaveMissedChangesReportsNoResetAndNoRevocationAsDone() throws Exception {
    var resource =
        new AlterConfigsResource()
            .setResourceType(ConfigResource.Type.TOPIC.id())
            .setResourceName(newTopic(1));
    var reset = new AlterConfigsRequestData();
    reset.resources().add(resource);
    var revoke =
        new DeleteAclsRequestData()
            .setFilters(List.of(DeleteAclsRequest.deleteAclsFilter(AclBindingFilter.ANY)));
    RawClient resetting = connectTo("n1");
    RawClient revoking = connectTo("n1");
    cluster.namesExcept("n1").forEach(cluster::stop);

    resetting.send(reset, 2);
    revoking.send(revoke, 3);

    assertThat(resetting.receive(AlterConfigsResponseData.class).responses())
        .singleElement()
        .matches(
            answer -> Errors.forCode(answer.errorCode()).exception() instanceof RetriableException);
    assertThat(revoking.receive(DeleteAclsResponseData.class).filterResults())
        .singleElement()
        .matches(
            answer -> Errors.forCode(answer.errorCode()).exception() instanceof RetriableException);
  }
}
