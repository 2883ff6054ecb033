package dev.lockstep.lab.limits;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.api.v1.CreateTokenResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.lab.support.Io;
import dev.lockstep.server.runtime.config.OidcConfig;
import io.grpc.Metadata;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.MetadataUtils;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.protocol.ApiKeys;

/** What a caller may send before it has signed in, and the limits of its JWT or token. */
final class SignInLoads {
  static final Duration LARGEST_SKEW = Duration.ofMinutes(10);

  private static final int ANONYMOUS_BYTES = 8 << 10;
  private static final int JWT_BYTES = 7 << 10;
  private static final String LONGEST_SUBJECT = Sizes.name("subject", 255);
  private static final Duration TEN_YEARS = Duration.ofDays(3653);

  /** Long enough to sign in and write. */
  private static final Duration BRIEF = Duration.ofSeconds(5);

  /** For a busy node, and for the lab to notice. */
  private static final Duration SLACK = Duration.ofSeconds(2);

  private SignInLoads() {}

  static void anonymousBytes(Target target) {
    NodePorts.of(target).awaitReady();
    Checks.expect(isAnswered(target, ANONYMOUS_BYTES), "an answer to 8 KiB");
    Checks.expectRefusal(
        () -> isAnswered(target, ANONYMOUS_BYTES + 1) ? "an answer" : "a closed connection",
        "closed");
  }

  /** To an ApiVersions whose client id brings it to so many bytes, its length included. */
  private static boolean isAnswered(Target target, int bytes) {
    ByteBuffer request = ByteBuffer.allocate(bytes);
    request
        .putInt(bytes - Integer.BYTES)
        .putShort(ApiKeys.API_VERSIONS.id)
        .putShort((short) 0)
        .putInt(1);
    request.putShort((short) (request.remaining() - Short.BYTES));
    try (Socket socket = NodePorts.of(target).connect(NodePorts.KAFKA, 1)) {
      socket.getOutputStream().write(request.array());
      return socket.getInputStream().read() >= 0;
    } catch (IOException closed) {
      return false;
    }
  }

  /** The largest JWT signs in by each protocol. */
  static void jwts(Target target) {
    NodePorts ports = NodePorts.of(target);
    ports.awaitReady();
    JwtIssuer issuer = JwtIssuer.of(ports.node());
    grantWrite(target, "oidc:" + LONGEST_SUBJECT);
    Instant later = Instant.now().plus(Duration.ofHours(1));
    String largest = issuer.padded(LONGEST_SUBJECT, later, JWT_BYTES);
    target.await("the node to load the keys", () -> refusalOfWrite(target, largest).isEmpty());
    try (KafkaConnection kafka = signIn(target, largest)) {
      Checks.expect(target.write(kafka), "a write by Kafka's protocol");
    }
    var unused = ports.ask(HttpConnection.signIn(largest)).json();

    int bits = JwtIssuer.LEAST_BITS;
    Checks.expectRefusal(
        () -> refusalOfWrite(target, issuer.sign(bits, LONGEST_SUBJECT + "x", later, 0)),
        "1 to 255");
    Checks.expectRefusal(
        () -> refusalOfWrite(target, issuer.sign(bits - Byte.SIZE, LONGEST_SUBJECT, later, 0)),
        "under 2048 bits");

    Instant end = Instant.ofEpochSecond(Instant.now().plusSeconds(3).getEpochSecond());
    Duration skew =
        ports.node().flag("oidc-clock-skew").isPresent()
            ? LARGEST_SKEW
            : OidcConfig.DEFAULT_CLOCK_SKEW;
    String expired = issuer.sign(bits, LONGEST_SUBJECT, end.minus(skew), 0);
    target.await("the JWT to end", () -> refusalOfWrite(target, expired).contains("expired at"));
    expectNowBetween(end, end.plus(SLACK), "the JWT");
  }

  static void tokens(Target target) {
    NodePorts.of(target).awaitReady();
    String caller = "holder";
    grantWrite(target, caller);
    GrpcCalls grpc = target.cluster.grpc;
    var create = AccessGrpc.getCreateTokenMethod();
    for (Duration beyond : List.of(Duration.ofMillis(999), TEN_YEARS.plusMillis(1))) {
      grpc.expectRefusal(
          create, tokenOf(caller, beyond), Reason.REASON_INVALID_REQUEST, "1 second to 10 years");
    }
    String shortest = grpc.call(create, tokenOf(caller, Duration.ofSeconds(1))).getToken();
    String longest = grpc.call(create, tokenOf(caller, TEN_YEARS)).getToken();
    try (KafkaConnection lasting = signIn(target, longest)) {
      CreateTokenResponse brief = grpc.call(create, tokenOf(caller, BRIEF));
      try (KafkaConnection ending = signIn(target, brief.getToken())) {
        Checks.expect(target.write(ending), "a write before the expiry");
        target.await("the connection to be closed", ending::isClosedByNode);
      }
      Instant expiry = Instant.ofEpochMilli(brief.getExpiresAtMs());
      expectNowBetween(expiry, expiry.plusSeconds(2).plus(SLACK), "the connection");
      Checks.expect(target.write(lasting), "a write with the longest token");
    }
    Checks.expectRefusal(() -> refusalOfWrite(target, shortest), "expired");
  }

  private static void expectNowBetween(Instant earliest, Instant latest, String what) {
    Instant now = Instant.now();
    Checks.expect(
        !now.isBefore(earliest) && now.isBefore(latest),
        "%s to end at %s, and not at %s".formatted(what, earliest, now));
  }

  private static CreateTokenRequest tokenOf(String caller, Duration lifetime) {
    return CreateTokenRequest.newBuilder()
        .setCaller(caller)
        .setExpiresInMs(lifetime.toMillis())
        .build();
  }

  static void grantWrite(Target target, String caller) {
    Rule.Builder rule =
        Rule.newBuilder()
            .setRight(Right.RIGHT_WRITE)
            .setKind(ResourceKind.RESOURCE_KIND_TOPIC)
            .setName(target.partition.getTopic());
    target.cluster.grpc.call(
        AccessGrpc.getAddRuleMethod(),
        AddRuleRequest.newBuilder().setCaller(caller).setRule(rule).build());
  }

  /** By gRPC, where a token counts before the lab's certificate. Empty if it is written. */
  static String refusalOfWrite(Target target, String token) {
    var headers = new Metadata();
    headers.put(
        Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + token);
    try {
      target.noteAcknowledged(
          LogGrpc.newBlockingStub(target.channelOf(0))
              .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers))
              .withDeadlineAfter(GrpcCalls.TIMEOUT)
              .produce(Topics.writeTo(target.partition).addRecords(Sizes.recordWith(1)).build())
              .getBaseOffset());
      return "";
    } catch (StatusRuntimeException e) {
      return String.valueOf(e.getMessage());
    }
  }

  /** With the requests that Kafka's clients begin with. */
  private static KafkaConnection signIn(Target target, String token) {
    var kafka = new KafkaConnection(NodePorts.of(target).connect(NodePorts.KAFKA, 1));
    byte[] message = ("n,,\1auth=Bearer " + token + "\1\1").getBytes(US_ASCII);
    var answer =
        Io.call(
            "sign in",
            () -> {
              kafka.exchange(new ApiVersionsRequestData(), 0);
              kafka.exchange(new SaslHandshakeRequestData().setMechanism("OAUTHBEARER"), 1);
              return (SaslAuthenticateResponseData)
                  kafka.exchange(new SaslAuthenticateRequestData().setAuthBytes(message), 2).data();
            });
    Checks.expect(
        answer.errorCode() == 0 && answer.authBytes().length == 0, "a sign-in, but got " + answer);
    return kafka;
  }
}
