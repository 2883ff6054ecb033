package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static dev.lockstep.server.broker.Relay.none;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Stopwatch;
import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.api.v1.CreateTokenResponse;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.RevokeTokenRequest;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** The broker checks rights itself, before anything else. */
abstract class BrokerAccessCases extends WithBroker {
  @Test
  void aCallerWithoutTheRightLearnsNothingFromValidationOrRouting() {
    createTopic("private");
    Session outsider = sessionWith(admit("outsider", "public"));

    for (Write write :
        List.of(write("private", "valid"), write("absent", "valid"), write("private"))) {
      assertThat(refusalOf(() -> produce(outsider, write)))
          .returns(REASON_PERMISSION_DENIED, ErrorDetail::getReason)
          .returns(OUTCOME_NOT_WRITTEN, ErrorDetail::getOutcome);
    }
    for (String topic : List.of("private", "absent")) {
      assertThat(refusalOf(fetch(outsider, topic, 0, DECODED, -1)::join).getReason())
          .isEqualTo(REASON_PERMISSION_DENIED);
    }
    assertThat(valuesIn("private")).isEmpty();
  }

  @Test
  void revokingATokenEndsItsLongPollAndItsPipeline() {
    createTopic("quiet");
    CreateTokenResponse token = admit("watcher", "quiet");
    Session watcher = sessionWith(token);
    CompletableFuture<Page> poll =
        fetch(watcher, "quiet", 0, DECODED, Limits.MAX_FETCH_WAIT_MILLIS);
    var ended = new CompletableFuture<ApiException>();

    try (ProduceApi.Pipeline pipeline = broker.produce().openPipeline(watcher, ended::complete)) {
      assertThat(poll).isNotDone();
      var sinceRevocation = Stopwatch.createStarted();
      broker
          .access()
          .revokeToken(root, RevokeTokenRequest.newBuilder().setId(token.getId()).build(), none())
          .join();

      assertThat(refusalOf(poll::join).getReason()).isEqualTo(REASON_UNAUTHENTICATED);
      assertThat(sinceRevocation.elapsed().toMillis()).isLessThan(Limits.MAX_FETCH_WAIT_MILLIS / 2);
      assertThat(ended.join().reason()).isEqualTo(REASON_UNAUTHENTICATED);
      assertThat(refusalOf(() -> pipeline.write(List.of(write("quiet", "late")))).getReason())
          .isEqualTo(REASON_UNAUTHENTICATED);
    }
  }

  private Session sessionWith(CreateTokenResponse token) {
    return sessionOf(broker, Optional.empty(), Optional.of("Bearer " + token.getToken()));
  }

  /** A token of a new caller that may read the topic. */
  private CreateTokenResponse admit(String caller, String topic) {
    Rule rule =
        Rule.newBuilder().setRight(RIGHT_READ).setKind(RESOURCE_KIND_TOPIC).setName(topic).build();
    broker
        .access()
        .addRule(root, AddRuleRequest.newBuilder().setCaller(caller).setRule(rule).build(), none())
        .join();
    return broker
        .access()
        .createToken(root, CreateTokenRequest.newBuilder().setCaller(caller).build(), none())
        .join();
  }
}
