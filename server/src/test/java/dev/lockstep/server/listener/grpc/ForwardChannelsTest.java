package dev.lockstep.server.listener.grpc;

import static io.grpc.health.v1.HealthCheckResponse.ServingStatus.SERVING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.io.ByteStreams;
import dev.lockstep.server.runtime.concurrent.Threads;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ForwardChannelsTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final List<Socket> farEnds = new CopyOnWriteArrayList<>();

  @AutoClose
  private final ForwardChannels channels = new ForwardChannels(InsecureChannelCredentials.create());

  @AutoClose("shutdownNow")
  private Server member;

  @AutoClose private ServerSocket relay;

  @BeforeEach
  void connectThroughARelay() throws IOException {
    member =
        NettyServerBuilder.forAddress(new InetSocketAddress(LOOPBACK, 0))
            .addService(new HealthStatusManager().getHealthService())
            .build()
            .start();
    relay = new ServerSocket(0, 50, LOOPBACK);
    Threads.start("relay", this::acceptAll);
    assertThat(forward()).isEqualTo(SERVING);
  }

  @Test
  void aConnectionThatDiesSilentlyFailsItsCallsAndIsReplaced() throws IOException {
    farEnds.get(0).close();

    Throwable failure = catchThrowable(this::forward);

    assertThat(Status.fromThrowable(failure).getCode()).isEqualTo(Status.Code.UNAVAILABLE);
    assertThat(forward()).isEqualTo(SERVING);
  }

  @Test
  void aMemberThatHasBeenDownIsDialledAnew() throws IOException {
    farEnds.get(0).close();

    channels.dropUnless(up -> false);

    assertThat(forward()).isEqualTo(SERVING);
  }

  private ServingStatus forward() {
    ForwardChannels.Lease lease = channels.lease("n2", "127.0.0.1:" + relay.getLocalPort());
    try {
      return HealthGrpc.newBlockingStub(lease.channel())
          .withDeadlineAfter(Duration.ofSeconds(30))
          .check(HealthCheckRequest.getDefaultInstance())
          .getStatus();
    } finally {
      lease.release().run();
    }
  }

  private void acceptAll() {
    try {
      while (true) {
        Socket near = relay.accept();
        var far = new Socket(LOOPBACK, member.getPort());
        farEnds.add(far);
        Threads.start("relay", () -> copy(near, far));
        Threads.start("relay", () -> copy(far, near));
      }
    } catch (IOException closed) {
      // The test is over.
    }
  }

  private static void copy(Socket from, Socket to) {
    try {
      try {
        from.getInputStream().transferTo(to.getOutputStream());
      } catch (IOException farEndClosed) {
        // The near end is not told, and what it sends is lost.
        ByteStreams.exhaust(from.getInputStream());
      }
    } catch (IOException ended) {
      // There is nothing more to lose.
    }
  }
}
