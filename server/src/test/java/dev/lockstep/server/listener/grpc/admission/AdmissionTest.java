package dev.lockstep.server.listener.grpc.admission;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.google.common.io.Closer;
import com.google.common.net.HostAndPort;
import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.ListenableFuture;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.listener.grpc.GrpcListener;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.OpenAccess;
import dev.lockstep.server.security.Quota;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ConnectivityState;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.stub.MetadataUtils;
import java.io.IOException;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a call may hold before any service has seen it. */
class AdmissionTest {
  private static final ConnectionOrigin LOOPBACK =
      new ConnectionOrigin("127.0.0.1", Optional.empty());

  private final List<Reason> refusals = new CopyOnWriteArrayList<>();

  @AutoClose private final AccessControl access = OpenAccess.of(16 << 20, refusals::add);

  private final Quota quota =
      access
          .sessionOf(access.authenticator().identify(LOOPBACK, Optional.empty()), OpenAccess.TEST)
          .quota();
  private final List<ManagedChannel> others = new ArrayList<>();
  private HostAndPort address;
  private GrpcListener listener;

  private ManagedChannel channel;

  @BeforeEach
  void listen() throws IOException {
    address = LocalCluster.freeAddress();
    listener = new GrpcListener(address, Optional.empty(), access, 64);
    channel =
        Grpc.newChannelBuilder(address.toString(), InsecureChannelCredentials.create()).build();
  }

  @AfterEach
  void close() {
    channel.shutdownNow();
    others.forEach(ManagedChannel::shutdownNow);
    listener.close();
  }

  @Test
  void requestsThatWaitForTheirCallersThreadsAreCharged() {
    CompletableFuture<Void> released = occupyThreads();
    var request =
        ProduceRequest.newBuilder()
            .setEncoded(
                EncodedBatch.newBuilder().setPayload(ByteString.copyFrom(new byte[1 << 20])))
            .build();
    var calls = new ArrayList<ListenableFuture<ProduceResponse>>();
    try {
      for (int i = 0; i < 24; i++) {
        calls.add(LogGrpc.newFutureStub(channel).produce(request));
      }
      await().atMost(PATIENCE).until(() -> refusals.contains(Reason.REASON_OVERLOADED));
    } finally {
      released.complete(null);
    }

    await().atMost(PATIENCE).until(Futures.successfulAsList(calls)::isDone);
    await().atMost(PATIENCE).until(quota.memory().requests()::hasRoom);
  }

  @Test
  void streamsThatWaitForTheirCallersThreadsAreCharged() {
    CompletableFuture<Void> released = occupyThreads();
    try {
      for (int i = 0; i < 3; i++) {
        channel
            .newCall(LogGrpc.getProduceStreamMethod(), CallOptions.DEFAULT)
            .start(new ClientCall.Listener<>() {}, new Metadata());
      }
      await().atMost(PATIENCE).until(() -> refusals.contains(Reason.REASON_OVERLOADED));
      assertThat(quota.memory().paused().hasRoom()).isFalse();
    } finally {
      released.complete(null);
    }

    channel.shutdownNow();
    await().atMost(PATIENCE).until(quota.memory().paused()::hasRoom);
  }

  /** Until the result is completed. */
  private CompletableFuture<Void> occupyThreads() {
    var released = new CompletableFuture<Void>();
    for (int i = 0; i < 4 + 2 * Runtime.getRuntime().availableProcessors(); i++) {
      quota.threads().execute(released::join);
    }
    return released;
  }

  @Test
  void aCompressedProbeIsLimitedByWhatItUnpacksTo() {
    var request = HealthCheckRequest.newBuilder().setService("x".repeat(100_000)).build();

    Throwable failure =
        catchThrowable(
            () ->
                HealthGrpc.newBlockingStub(channel).withCompression("gzip").watch(request).next());

    assertThat(GrpcErrors.detailOf(failure).map(ErrorDetail::getReason))
        .contains(Reason.REASON_TOO_LARGE);
  }

  @Test
  void atItsLimitOfConnectionsANodeWithoutTlsStillTakesThoseOfNodes() {
    var probe = HealthCheckRequest.getDefaultInstance();
    // Three quarters of the sockets are for clients, and half of those for one address.
    for (int i = 0; i < 24; i++) {
      HealthGrpc.newBlockingStub(connect()).check(probe);
    }
    ManagedChannel client = connect();
    assertThat(catchThrowable(() -> HealthGrpc.newBlockingStub(client).check(probe))).isNotNull();
    await().atMost(PATIENCE).until(() -> client.getState(false) != ConnectivityState.READY);

    var headers = new Metadata();
    headers.put(AdmissionInterceptor.FORWARDED_FOR, "192.0.2.1");
    var forwarding =
        LogGrpc.newBlockingStub(connect())
            .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers));

    assertThat(catchThrowable(() -> forwarding.produce(ProduceRequest.getDefaultInstance())))
        .hasMessageContaining("The node is starting");
  }

  @Test
  void theOldestHandshakeMakesWayWithoutBeingAsked() throws IOException {
    try (var sockets = Closer.create()) {
      Socket oldest = sockets.register(new Socket(address.getHost(), address.getPort()));
      // Less than the timeout of a handshake, which would close it anyway.
      oldest.setSoTimeout(9000);
      for (int newer = 0; newer < 64 - SocketLimit.CLOSING_ROOM; newer++) {
        sockets.register(new Socket(address.getHost(), address.getPort()));
      }

      assertThatNoException().isThrownBy(oldest.getInputStream()::readAllBytes);
    }
  }

  private ManagedChannel connect() {
    others.add(
        Grpc.newChannelBuilder(address.toString(), InsecureChannelCredentials.create()).build());
    return others.get(others.size() - 1);
  }

  @Test
  void probesTakeNoMemoryFromCallers() {
    access.quotaOfProbes(LOOPBACK).memory().requests().charge(1 << 30);

    assertThat(quota.memory().requests().hasRoom()).isTrue();
  }
}
