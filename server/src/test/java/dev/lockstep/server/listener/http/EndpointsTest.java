package dev.lockstep.server.listener.http;

import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.server.HttpCalls.get;
import static dev.lockstep.server.HttpCalls.send;
import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.HostAndPort;
import dev.lockstep.api.v1.AuditEvent;
import dev.lockstep.api.v1.ReadAuditLogRequest;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.OpenAccess;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class EndpointsTest {
  private final HostAndPort address = LocalCluster.freeAddress();
  private final CompletableFuture<Response> slowReply = new CompletableFuture<>();

  @AutoClose private final AccessControl access = OpenAccess.of(32 << 20, reason -> {});

  private HttpListener port;

  @BeforeEach
  void open() throws IOException {
    Map<String, Endpoint> pages =
        Map.of(
            "/slow", session -> slowReply.join(),
            "/quick", session -> Response.text(200, "quick"),
            "/revoked",
                session -> {
                  throw new ApiException(REASON_PERMISSION_DENIED, "No longer.");
                },
            "/broken",
                session -> {
                  throw new IOException("for the log alone");
                });
    port =
        new HttpListener(
            address,
            Optional.empty(),
            () -> true,
            () -> true,
            new Endpoints(
                Stream.concat(
                        pages.entrySet().stream()
                            .map(page -> Route.page(page.getKey(), page.getValue())),
                        Stream.of(
                            new Route("GET", "/hasty", Route.Kind.READ, EndpointsTest::exceedRate)))
                    .toList(),
                access,
                new SiteGuard(List.of())));
  }

  @AfterEach
  void close() {
    slowReply.cancel(true);
    port.close();
  }

  @Test
  void aCrowdAtASlowPageDelaysNoProbeAndNoOtherPage() {
    List<CompletableFuture<HttpResponse<String>>> crowd =
        Stream.generate(() -> send("GET", address, "/slow")).limit(40).toList();
    eventually()
        .until(
            () ->
                crowd.stream().filter(call -> !call.isDone()).count()
                    == Route.Kind.PAGE.maxCalls());

    assertThat(List.of("/healthz", "/readyz", "/quick"))
        .allSatisfy(path -> assertThat(get(address, path).statusCode()).isEqualTo(200));

    slowReply.complete(Response.text(200, "at last"));
    assertThat(crowd)
        .map(call -> call.join().statusCode())
        .containsOnly(200, 503)
        .filteredOn(status -> status == 200)
        .hasSize(Route.Kind.PAGE.maxCalls());
  }

  @Test
  void aPageThatFailsSaysSoAndGivesItsPlaceBack() {
    for (int call = 0; call <= Route.Kind.PAGE.maxCalls(); call++) {
      assertThat(get(address, "/broken").statusCode()).isEqualTo(500);
    }
  }

  @Test
  void aCallOverItsCallersRateIsAudited() {
    assertThat(get(address, "/hasty").body()).contains("calls a second");

    var refusals = ReadAuditLogRequest.newBuilder().setAccess(true).build();
    assertThat(access.audit().read(refusals, access.pool()).join().getEventsList())
        .singleElement()
        .returns("refused", AuditEvent::getOutcome)
        .returns("GET /hasty", AuditEvent::getAction);
  }

  private static Response exceedRate(Request request) {
    Session session = request.authorize(Optional.empty(), Permission.ANY_RULE);
    for (int call = 0; call < 100 * CallerLimits.DEFAULT.callsPerSecond(); call++) {
      request.countTowardsRate(session);
    }
    return Response.text(200, "unlimited");
  }

  @Test
  void aRefusalByTheBrokerIsNoFailureOfThePage() {
    assertThat(get(address, "/revoked").statusCode()).isEqualTo(403);
  }

  @Test
  void onlyKnownPathsAreServedAndOnlyToReaders() {
    assertThat(get(address, "/quick/../slow").statusCode()).isEqualTo(404);
    assertThat(send("POST", address, "/quick").join().statusCode()).isEqualTo(405);
    assertThat(send("HEAD", address, "/quick").join().statusCode()).isEqualTo(200);
  }
}
