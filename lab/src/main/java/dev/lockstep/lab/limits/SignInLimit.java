package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** A browser's sign-in at a node that stays up, while the clocks are set forward. */
final class SignInLimit implements Limit {
  private static final Duration LIFETIME = Duration.ofHours(12);
  private static final String CALLER = "browser";

  /** More than the real time that the run takes. */
  private static final Duration MARGIN = Duration.ofMinutes(5);

  private final LimitCluster cluster;
  private String token = "";
  private String cookie = "";

  SignInLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    List.of(CALLER, LimitCluster.CLIENT).forEach(cluster::grantAdmin);
    token =
        cluster
            .grpc
            .call(
                AccessGrpc.getCreateTokenMethod(),
                CreateTokenRequest.newBuilder().setCaller(CALLER).build())
            .getToken();
    cookie = signIn();
    cluster.topics.create(CALLER);
    // A restart would end the sign-in.
    cluster.setClocks(LIFETIME.minus(MARGIN));
    Instant ahead = Instant.now().plus(LIFETIME).minus(MARGIN);
    cluster.await(
        "the clock to move",
        () ->
            statusOfChange(cookie) == 200
                && cluster
                    .admin()
                    .audit()
                    .changes(LimitCluster.VICTIM, ahead)
                    .findAny()
                    .isPresent());
    cluster.awaitHealthy();
  }

  private String signIn() {
    NodePorts ports = NodePorts.of(cluster, LimitCluster.SURVIVOR);
    ports.awaitReady();
    HttpConnection.Answer answer = ports.ask(HttpConnection.signIn(token));
    Checks.expect(!answer.cookie().isEmpty(), "a cookie, but got " + answer);
    return answer.cookie();
  }

  private int statusOfChange(String withCookie) {
    String request =
        HttpConnection.post(
            "/api/alter-topic", "{'name': '" + CALLER + "', 'reset': ['retention.ms']}");
    return NodePorts.of(cluster, cluster.grpc.liveNode())
        .ask(HttpConnection.withCookie(withCookie, request))
        .status();
  }

  @Override
  public void write(int round) {
    exceed();
  }

  /** It is exceeded only at the end, since time does not go back. */
  @Override
  public void exceed() {
    cluster.await("a change under the sign-in", () -> statusOfChange(cookie) == 200);
  }

  @Override
  public void verify() {
    String later = signIn();
    cluster.setClocks(LIFETIME);
    Waiting.until(
        "the sign-in to end", Duration.ofSeconds(10), () -> statusOfChange(cookie) == 401);
    cluster.await("a change under a later sign-in", () -> statusOfChange(later) == 200);
  }
}
