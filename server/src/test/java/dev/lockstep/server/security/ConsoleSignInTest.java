package dev.lockstep.server.security;

import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.net.HostAndPort;
import dev.lockstep.client.admin.AuditEvent;
import dev.lockstep.server.listener.http.Route;
import dev.lockstep.server.listener.http.console.Console;
import dev.lockstep.server.runtime.config.CallerLimits;
import java.net.Socket;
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

  private final ConsoleClient browser = new ConsoleClient(cluster, cluster.anonymous());

  @Test
  void everyCallNeedsACaller() throws Exception {
    String token = cluster.admitEverywhere("administrator", onCluster(ADMIN)).secret();
    String basic = "Basic " + Base64.getEncoder().encodeToString((":" + token).getBytes(UTF_8));
    for (Route route : new Console("n1").routes()) {
      if (route.kind() == Route.Kind.READ || route.kind() == Route.Kind.CHANGE) {
        String body = route.method().equals("POST") ? "{}" : "";
        for (var header : Map.of("Accept", "*/*", "Authorization", basic).entrySet()) {
          assertThat(
                  browser
                      .call("n1", route.path(), body, header.getKey(), header.getValue())
                      .statusCode())
              .as(route.name())
              .isEqualTo(401);
        }
        assertThat(
                browser
                    .call("n1", route.path(), body, "Authorization", "Bearer " + token)
                    .statusCode())
            .as(route.name())
            .isIn(200, 400, 404);
      }
    }
  }

  @Test
  void anAnswerBeforeTheBodyIsReadEndsTheConnection() throws Exception {
    String token = cluster.admitEverywhere("early", onCluster(READ)).secret();
    String oversized = "{\"token\": \"" + "x".repeat(20_000) + "\"}";

    assertThat(browser.call("n1", "/api/nothing", "{}").headers().firstValue("Connection"))
        .contains("close");
    assertThat(browser.call("n1", "/api/sign-in", oversized).headers().firstValue("Connection"))
        .contains("close");
    assertThat(
            browser
                .call("n1", "/api/sign-in", "{\"token\": \"" + token + "\"}")
                .headers()
                .firstValue("Connection"))
        .isEmpty();
  }

  @Test
  void closingAConnectionWritesNothingThatCouldBlockThePort() throws Exception {
    HostAndPort http = cluster.nodes.config("n1").http();
    try (var plain = new Socket(http.getHost(), http.getPort());
        Socket secured =
            Authority.contextOf(cluster.anonymous())
                .getSocketFactory()
                .createSocket(plain, http.getHost(), http.getPort(), /* autoClose= */ true)) {
      plain.setSoTimeout((int) PATIENCE.toMillis());
      secured
          .getOutputStream()
          .write("GET /healthz HTTP/1.1\r\nHost: n1\r\nConnection: close\r\n\r\n".getBytes(UTF_8));
      var answer = new StringBuilder();
      while (!answer.toString().endsWith("\r\n\r\nok\n")) {
        answer.append(Character.toString(secured.getInputStream().read()));
      }

      assertThat(plain.getInputStream().read()).isEqualTo(-1);
    }
  }

  @Test
  void signingOutAtOneNodeEndsTheCookieAtAll() throws Exception {
    String cookie =
        browser.signIn("n1", cluster.admitEverywhere("leaver", onCluster(READ)).secret());
    assertThat(browser.call("n2", "/api/viewer", "", "Cookie", cookie).body())
        .contains("leaver", "COOKIE");
    var trail = new AuditTrail(cluster.root.admin(), "n2");

    assertThat(browser.call("n2", "/api/sign-out", "{}", "Cookie", cookie).statusCode())
        .isEqualTo(200);

    for (String node : cluster.nodes.names()) {
      assertThat(browser.call(node, "/api/viewer", "", "Cookie", cookie).statusCode())
          .isEqualTo(401);
    }
    assertThat(trail.news())
        .extracting(AuditEvent::outcome, AuditEvent::caller)
        .contains(tuple("signed-out", "leaver"));
  }

  @Test
  void aFloodOfSignInsEndsOnlyItsOwnCallers() throws Exception {
    String bystander =
        browser.signIn("n1", cluster.admitEverywhere("bystander", onCluster(READ)).secret());
    String token = cluster.admitEverywhere("flooder", onCluster(READ)).secret();
    String first = browser.signIn("n1", token);

    for (int again = 0; again < 32; again++) {
      browser.signIn("n1", token);
    }

    assertThat(browser.call("n1", "/api/viewer", "", "Cookie", first).statusCode()).isEqualTo(401);
    assertThat(browser.call("n1", "/api/viewer", "", "Cookie", bystander).statusCode())
        .isEqualTo(200);
  }

  @Test
  void aCertificateNeedsNoSignInAndReadingTheClusterShowsNoRecords() throws Exception {
    cluster.nodes.createTopic("orders", 1, 1);
    cluster.admitEverywhere("watcher", onCluster(READ));
    var watcher = new ConsoleClient(cluster, cluster.certificateOf("watcher"));

    assertThat(watcher.call("n1", "/api/viewer", "").body()).contains("watcher", "CERTIFICATE");
    assertThat(watcher.call("n1", "/api/topic?name=orders", "").statusCode()).isEqualTo(200);
    assertThat(watcher.call("n1", "/api/record?name=orders", "").statusCode()).isEqualTo(403);
    for (String path : List.of("/api/search", "/api/key", "/api/verify")) {
      assertThat(watcher.call("n1", path, "{\"topic\": \"orders\"}").statusCode())
          .as(path)
          .isEqualTo(403);
    }
  }

  @Test
  void aCallerThatLosesItsLastRightIsAskedToSignInAgain() throws Exception {
    String token = cluster.admitEverywhere("demoted", onCluster(READ)).secret();
    String cookie = browser.signIn("n1", token);
    cluster.access().revoke("demoted", onCluster(READ));

    assertThat(browser.call("n1", "/api/viewer", "", "Cookie", cookie).statusCode()).isEqualTo(401);

    cluster.admitEverywhere("demoted", onCluster(READ));
    assertThat(browser.call("n1", "/api/topics", "", "Cookie", cookie).statusCode()).isEqualTo(401);
  }
}
