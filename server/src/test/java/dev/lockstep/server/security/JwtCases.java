package dev.lockstep.server.security;

import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.PlainCalls.fetch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.LogGrpc;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** Callers that sign in with an identity provider's tokens. */
abstract class JwtCases extends WithSecureCluster {
  @Test
  void aJwtSignsInThroughEveryNodeButNeverAsAnotherKindOfCaller() throws Exception {
    topic("federated", "first");
    cluster.admit("namesake", onCluster(ADMIN));
    cluster.access().grant("oidc:auth0|17", onTopic(READ, "federated"));
    cluster.access().grant("oidc:auth0|17", onCluster(READ));
    String jwt = cluster.provider.jwt("auth0|17", Duration.ofHours(1));
    FetchRequest read = fetch("federated", 0, 0).build();
    awaitProviderKeys();

    for (String node : cluster.nodes.names()) {
      assertThat(LogGrpc.newBlockingStub(cluster.channel(node, jwt)).fetch(read).getRecordsCount())
          .isEqualTo(1);
    }
    assertThat(
            cluster
                .get("n1", "/metrics", cluster.anonymous(), Optional.of("Bearer " + jwt))
                .statusCode())
        .isEqualTo(200);
    for (String subject : List.of("namesake", "(node)")) {
      var log =
          LogGrpc.newBlockingStub(
              cluster.channel("n1", cluster.provider.jwt(subject, Duration.ofHours(1))));
      assertThat(refusalOf(() -> log.fetch(read)).getMessage())
          .contains("\"oidc:" + subject + "\" has no rights");
    }
    assertThatThrownBy(() -> cluster.access().createToken("oidc:auth0|17"))
        .hasMessageContaining("has no tokens");
    assertThatThrownBy(() -> cluster.access().remove(jwt))
        .hasMessageNotContaining(jwt.substring(jwt.lastIndexOf('.')));
  }

  @Test
  void aJwtsExpiryEndsALongPollToWhichNothingIsWritten() {
    topic("quiet");
    cluster.access().grant("oidc:waiter", onTopic(READ, "quiet"));
    awaitProviderKeys();
    var log =
        LogGrpc.newBlockingStub(
            cluster.channel("n2", cluster.provider.jwt("waiter", Duration.ofMillis(1500))));

    assertThat(
            refusalOf(
                    () ->
                        log.withDeadlineAfter(Duration.ofSeconds(25))
                            .fetch(fetch("quiet", 0, 0).setMaxWaitMs(30_000).build()))
                .getMessage())
        .contains("\"oidc:waiter\" expired at");
  }

  private void awaitProviderKeys() {
    Optional<String> bearer =
        Optional.of("Bearer " + cluster.provider.jwt("anyone", Duration.ofHours(1)));
    var origin = new ConnectionOrigin("127.0.0.1", Optional.empty());
    for (String node : cluster.nodes.names()) {
      eventually()
          .ignoreExceptions()
          .untilAsserted(() -> accessAt(node).authenticator().identify(origin, bearer));
    }
  }
}
