package dev.lockstep.server.security;

import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.base.Splitter;
import dev.lockstep.client.admin.AuditEvent;
import dev.lockstep.server.listener.http.Route;
import dev.lockstep.server.listener.http.console.Console;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.wire.tls.TlsFiles;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** The console's calls over TLS, without a browser. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ConsoleSignInTest {
  @AutoClose private final SecureCluster cluster = new SecureCluster(2, CallerLimits.DEFAULT);

  private final HttpClient anonymous = clientWith(cluster.anonymous());

  @Test
  void everyCallNeedsACaller() throws Exception {
    String token = cluster.admit("administrator", onCluster(ADMIN)).secret();
    String basic = "Basic " + Base64.getEncoder().encodeToString((":" + token).getBytes(UTF_8));
    for (Route route : new Console("n1").routes()) {
      if (route.kind() == Route.Kind.READ || route.kind() == Route.Kind.CHANGE) {
        String body = route.method().equals("POST") ? "{}" : "";
        for (var header : Map.of("Accept", "*/*", "Authorization", basic).entrySet()) {
          assertThat(
                  call("n1", route.path(), body, header.getKey(), header.getValue()).statusCode())
              .as(route.name())
              .isEqualTo(401);
        }
        assertThat(call("n1", route.path(), body, "Authorization", "Bearer " + token).statusCode())
            .as(route.name())
            .isIn(200, 400, 404);
      }
    }
  }

  @Test
  void signingOutAtOneNodeEndsTheCookieAtAll() throws Exception {
    String cookie = signIn("n1", cluster.admit("leaver", onCluster(READ)).secret());
    assertThat(call("n2", "/api/viewer", "", "Cookie", cookie).body()).contains("leaver", "COOKIE");
    var trail = new AuditTrail(cluster.root.admin(), "n2");

    assertThat(call("n2", "/api/sign-out", "{}", "Cookie", cookie).statusCode()).isEqualTo(200);

    for (String node : cluster.nodes.names()) {
      assertThat(call(node, "/api/viewer", "", "Cookie", cookie).statusCode()).isEqualTo(401);
    }
    assertThat(trail.news())
        .extracting(AuditEvent::outcome, AuditEvent::caller)
        .contains(tuple("signed-out", "leaver"));
  }

  @Test
  void aFloodOfSignInsEndsOnlyItsOwnCallers() throws Exception {
    String bystander = signIn("n1", cluster.admit("bystander", onCluster(READ)).secret());
    String token = cluster.admit("flooder", onCluster(READ)).secret();
    String first = signIn("n1", token);

    for (int again = 0; again < 32; again++) {
      signIn("n1", token);
    }

    assertThat(call("n1", "/api/viewer", "", "Cookie", first).statusCode()).isEqualTo(401);
    assertThat(call("n1", "/api/viewer", "", "Cookie", bystander).statusCode()).isEqualTo(200);
  }

  @Test
  void aCertificateNeedsNoSignInAndReadingTheClusterShowsNoRecords() throws Exception {
    cluster.nodes.createTopic("orders", 1, 1);
    cluster.access().grant("watcher", onCluster(READ));
    HttpClient watcher = clientWith(cluster.certificateOf("watcher"));

    assertThat(send(watcher, request("n1", "/api/viewer", "")).body())
        .contains("watcher", "CERTIFICATE");
    assertThat(send(watcher, request("n1", "/api/topic?name=orders", "")).statusCode())
        .isEqualTo(200);
    assertThat(send(watcher, request("n1", "/api/record?name=orders", "")).statusCode())
        .isEqualTo(403);
    for (String path : List.of("/api/search", "/api/key", "/api/verify")) {
      assertThat(send(watcher, request("n1", path, "{\"topic\": \"orders\"}")).statusCode())
          .as(path)
          .isEqualTo(403);
    }
  }

  /** Returns the cookie as a browser would send it. */
  private String signIn(String node, String token) throws Exception {
    HttpResponse<String> answer =
        send(anonymous, request(node, "/api/sign-in", "{\"token\": \"" + token + "\"}"));
    return Splitter.on(';')
        .splitToList(answer.headers().firstValue("Set-Cookie").orElseThrow())
        .get(0);
  }

  private HttpResponse<String> call(
      String node, String path, String body, String header, String value) throws Exception {
    return send(anonymous, request(node, path, body).header(header, value));
  }

  /** Without a body it is a GET. */
  private HttpRequest.Builder request(String node, String path, String body) {
    var request =
        HttpRequest.newBuilder(URI.create("https://" + cluster.nodes.config(node).http() + path))
            .timeout(PATIENCE);
    return body.isEmpty()
        ? request
        : request
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(body));
  }

  private static HttpResponse<String> send(HttpClient client, HttpRequest.Builder request)
      throws Exception {
    return client.send(request.build(), HttpResponse.BodyHandlers.ofString());
  }

  private static HttpClient clientWith(TlsFiles files) {
    try {
      return HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .sslContext(Authority.contextOf(files))
          .build();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }
}
