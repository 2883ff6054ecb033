package dev.lockstep.server.security;

import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.GetRoutesResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.AccessAdmin;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.AccessAdmin.Token;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.server.LocalCluster;
import io.grpc.CallOptions;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The client reaches a real node through a relay, which can lose an answer. */
class RetriedChangesTest {
  private static final AtomicReference<MethodDescriptor<?, ?>> LOSE_ANSWER_TO =
      new AtomicReference<>();

  @AutoClose private static LocalCluster node;

  @AutoClose("shutdownNow")
  private static Server relay;

  @AutoClose private static Lockstep client;
  private static AccessAdmin access;

  @BeforeAll
  static void start() throws IOException {
    node = LocalCluster.started(1);
    var changes = ServerServiceDefinition.builder(AccessGrpc.getServiceDescriptor());
    AccessGrpc.getServiceDescriptor().getMethods().forEach(method -> passOn(method, changes));
    var noOtherWay =
        ServerServiceDefinition.builder(LogGrpc.SERVICE_NAME)
            .addMethod(
                LogGrpc.getGetRoutesMethod(),
                ServerCalls.asyncUnaryCall(
                    (request, caller) -> {
                      caller.onNext(GetRoutesResponse.getDefaultInstance());
                      caller.onCompleted();
                    }));
    relay =
        NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
            .addService(changes.build())
            .addService(noOtherWay.build())
            .build()
            .start();
    client = Lockstep.builder().servers("127.0.0.1:" + relay.getPort()).build();
    access = client.admin().access();
  }

  private static <Q, A> void passOn(
      MethodDescriptor<Q, A> method, ServerServiceDefinition.Builder to) {
    to.addMethod(
        method,
        ServerCalls.asyncUnaryCall(
            (request, caller) -> {
              try {
                A answer =
                    ClientCalls.blockingUnaryCall(
                        node.channel("n1"), method, CallOptions.DEFAULT, request);
                if (LOSE_ANSWER_TO.compareAndSet(method, null)) {
                  throw Status.UNAVAILABLE.asRuntimeException();
                }
                caller.onNext(answer);
                caller.onCompleted();
              } catch (StatusRuntimeException e) {
                caller.onError(e);
              }
            }));
  }

  @Test
  void aRetriedCreationLeavesOneNewToken() {
    NewToken earlier = access.createToken("shop");
    LOSE_ANSWER_TO.set(AccessGrpc.getCreateTokenMethod());

    NewToken created = access.createToken("shop");

    assertThat(LOSE_ANSWER_TO).hasNullValue();
    assertThat(access.list())
        .filteredOn(caller -> caller.name().equals("shop"))
        .flatMap(AccessAdmin.Caller::tokens)
        .map(Token::id)
        .containsExactly(earlier.id(), created.id());
  }

  @Test
  void aRetriedRevocationSucceedsAndASecondOneDoesNot() {
    NewToken token = access.createToken("till");
    access.grant("till", onTopic(READ, "orders"));

    LOSE_ANSWER_TO.set(AccessGrpc.getRevokeTokenMethod());
    assertThat(access.revokeToken(token.id()).tokens()).isEmpty();
    LOSE_ANSWER_TO.set(AccessGrpc.getRemoveRuleMethod());
    assertThat(access.revoke("till", onTopic(READ, "orders")).rules()).isEmpty();
    LOSE_ANSWER_TO.set(AccessGrpc.getRemoveCallerMethod());
    access.remove("till");

    assertThat(LOSE_ANSWER_TO).hasNullValue();
    assertThat(catchThrowableOfType(LockstepException.class, () -> access.revokeToken(token.id())))
        .returns(Reason.UNKNOWN_CALLER, LockstepException::reason);
  }
}
