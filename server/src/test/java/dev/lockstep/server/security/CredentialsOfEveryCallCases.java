package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.protobuf.ByteString;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.wire.tls.TlsFiles;
import io.grpc.Channel;
import io.grpc.Status;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** Who is turned away from everything, and what is open to anyone. */
abstract class CredentialsOfEveryCallCases extends WithEveryCall {
  @Test
  void withoutCredentials() throws Exception {
    assertAllRefused(cluster.channel("n1", cluster.anonymous()), REASON_UNAUTHENTICATED);
    assertPages(cluster.anonymous(), Optional.empty(), 401);
  }

  @Test
  void withAWrongToken() throws Exception {
    String real = cluster.admit("guessed", onCluster(ADMIN)).secret();
    String nearly = real.substring(0, real.length() - 1) + (real.endsWith("0") ? "1" : "0");
    for (String token : List.of(nearly, Tokens.create(""), "admin")) {
      assertAllRefused(cluster.channel("n1", token), REASON_UNAUTHENTICATED);
      assertPages(cluster.anonymous(), Optional.of("Bearer " + token), 401);
    }
  }

  @Test
  void withARevokedToken() throws Exception {
    NewToken token = cluster.admit("dismissed", onCluster(ADMIN));
    Channel channel = cluster.channel("n1", token.secret());
    assertThat(register(channel)).isPositive();
    cluster.access().revokeToken(token.id());

    assertAllRefused(channel, REASON_UNAUTHENTICATED);
    assertPages(cluster.anonymous(), Optional.of("Bearer " + token.secret()), 401);
  }

  @Test
  void withTheCertificateOfARemovedCaller() throws Exception {
    cluster.access().grant("retired", onCluster(ADMIN));
    TlsFiles files = cluster.certificateOf("retired");
    Channel channel = cluster.channel("n1", files);
    assertThat(register(channel)).isPositive();
    cluster.access().remove("retired");

    assertAllRefused(channel, REASON_PERMISSION_DENIED);
    assertPages(files, Optional.empty(), 403);
  }

  @Test
  void withAForeignOrExpiredCertificateOfAnAdministrator() {
    List<Object> before = state();
    for (var issued :
        List.of(
            new Authority().client("owner"),
            cluster.authority.client("owner", Authority.anHourAgo()))) {
      TlsFiles files = issued.writeTo(cluster.directory, "forged", cluster.authority);
      Channel channel = cluster.channel("n1", files);
      samples.forEach(
          (method, request) ->
              assertThat(
                      Status.fromThrowable(
                              catchThrowable(() -> ReflectedCalls.call(channel, method, request)))
                          .getCode())
                  .as(method)
                  .isEqualTo(Status.Code.UNAVAILABLE));
      pages.forEach(
          path ->
              assertThatThrownBy(() -> cluster.get("n1", path, files, Optional.empty()))
                  .isInstanceOf(IOException.class));
    }
    assertThat(state()).isEqualTo(before);
  }

  @Test
  void posingAsANodeThatForwards() {
    cluster.access().grant("poser", onTopic(READ, "other"));
    for (TlsFiles files : List.of(cluster.anonymous(), cluster.certificateOf("poser"))) {
      for (String name : List.of("owner", "(node)")) {
        assertAllRefused(
            SecureCluster.withHeader(cluster.channel("n1", files), "lockstep-forwarded", name),
            REASON_PERMISSION_DENIED);
      }
    }
  }

  @Test
  void theProbesAnswerAnyone() throws Exception {
    for (String method : ReflectedCalls.of(cluster.nodes.channel("n1")).keySet()) {
      if (method.equals(PROBES + "Check") || method.equals(PROBES + "Watch")) {
        ByteString answer =
            ReflectedCalls.call(
                cluster.channel("n1", cluster.anonymous()),
                method,
                HealthCheckRequest.getDefaultInstance());
        assertThat(HealthCheckResponse.parseFrom(answer).getStatus())
            .isEqualTo(HealthCheckResponse.ServingStatus.SERVING);
      }
    }
    for (String path : List.of("/healthz", "/readyz")) {
      eventually()
          .until(
              () ->
                  cluster.get("n1", path, cluster.anonymous(), Optional.empty()).statusCode()
                      == 200);
    }
  }
}
