package dev.lockstep.server.listener.grpc.admission;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.RecoverRequest;
import dev.lockstep.api.v1.RecoverResponse;
import dev.lockstep.api.v1.VerifyRequest;
import dev.lockstep.api.v1.VerifyResponse;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.OpenAccess;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(30)
class CallDeadlineTest {
  private static final ProduceRequest WRITE = ProduceRequest.newBuilder().setTopic("t").build();

  private final List<Reason> refusals = new CopyOnWriteArrayList<>();

  @AutoClose private final AccessControl access = OpenAccess.of(32 << 20, refusals::add);

  @AutoClose private final AdmissionInterceptor admission = new AdmissionInterceptor(access);

  private final CountDownLatch longCallsBegun = new CountDownLatch(2);

  @AutoClose("shutdownNow")
  private Server server;

  @AutoClose("shutdownNow")
  private ManagedChannel channel;

  @BeforeEach
  void serveWithoutEverAnswering() throws IOException {
    var stuck =
        new LogGrpc.LogImplBase() {
          @Override
          public void produce(ProduceRequest request, StreamObserver<ProduceResponse> caller) {}
        };
    var admin =
        new AdminGrpc.AdminImplBase() {
          @Override
          public void verify(VerifyRequest request, StreamObserver<VerifyResponse> caller) {
            longCallsBegun.countDown();
          }

          @Override
          public void recover(RecoverRequest request, StreamObserver<RecoverResponse> caller) {
            longCallsBegun.countDown();
          }
        };
    var port = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    admission.enforce(new CallDeadline(Duration.ofSeconds(1)));
    server =
        admission
            .configure(NettyServerBuilder.forAddress(port), 64)
            .addService(admission.protect(stuck.bindService()))
            .addService(admission.protect(admin.bindService()))
            .build()
            .start();
    channel =
        NettyChannelBuilder.forAddress(server.getListenSockets().get(0)).usePlaintext().build();
  }

  @Test
  void aCallWithoutADeadlineIsGivenOneAndAnotherKeepsItsOwn() {
    var log = LogGrpc.newFutureStub(channel);
    Future<?> withDeadline = log.withDeadlineAfter(Duration.ofHours(1)).produce(WRITE);

    ErrorDetail refusal = refusalOf(log.produce(WRITE)::get);

    assertThat(refusal.getRetriable()).isTrue();
    assertThat(refusal.getOutcome()).isEqualTo(OUTCOME_UNKNOWN);
    assertThat(withDeadline).isNotDone();
  }

  @Test
  void verifyAndRecoverGetADay() throws InterruptedException {
    // The ordinary deadline holds until a request has arrived.
    admission.enforce(new CallDeadline(Duration.ofMinutes(1)));
    long day = Duration.ofDays(1).toNanos();
    long beforeCalls = System.nanoTime();
    var admin = AdminGrpc.newFutureStub(channel);
    List<Future<?>> calls =
        List.of(
            admin.verify(VerifyRequest.newBuilder().setTopic("t").build()),
            admin.recover(RecoverRequest.newBuilder().setPlanId("p").build()));
    longCallsBegun.await();

    admission.expireCalls(beforeCalls + day);
    assertThat(refusals).isEmpty();

    admission.expireCalls(System.nanoTime() + day);
    assertThat(refusals).hasSize(2);
    assertThat(calls)
        .allSatisfy(call -> assertThat(refusalOf(call::get).getMessage()).contains("86400 s"));
  }

  @Test
  void aCallWhoseRequestNeverComesIsEnded() {
    var ended = new CompletableFuture<Void>();
    // For a unary call, gRPC would hold the headers back until there is a request.
    var method = LogGrpc.getProduceMethod().toBuilder().setType(MethodType.BIDI_STREAMING).build();
    channel
        .newCall(method, CallOptions.DEFAULT)
        .start(
            new ClientCall.Listener<>() {
              @Override
              public void onClose(Status status, Metadata trailers) {
                ended.completeExceptionally(status.asRuntimeException(trailers));
              }
            },
            new Metadata());

    assertThat(refusalOf(ended::get).getOutcome()).isEqualTo(OUTCOME_NOT_WRITTEN);
  }
}
