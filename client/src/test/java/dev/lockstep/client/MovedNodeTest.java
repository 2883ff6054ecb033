package dev.lockstep.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.condition.OS.LINUX;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.GetRoutesRequest;
import dev.lockstep.api.v1.GetRoutesResponse;
import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.ListTopicsResponse;
import dev.lockstep.api.v1.LogGrpc;
import io.grpc.Server;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.io.TempDir;

/** The client's timeout is well below the 30 s of the JVM's cache, and the 20 s of keepalive. */
@Timeout(90)
class MovedNodeTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(15);
  private static final String NAME = "log1.test";

  @Test
  void aConnectionThatDiesSilentlyIsReplaced() throws Exception {
    Server node = serveAt("127.0.0.1", 0);
    try (var link = new SlowLink(node.getPort(), Integer.MAX_VALUE);
        Lockstep client = connect("127.0.0.1:" + link.port())) {
      client.admin().listTopics();
      link.silenceOpenConnections();

      assertThat(client.admin().listTopics()).isEmpty();
    } finally {
      node.shutdownNow();
    }
  }

  /** In a JVM of its own, since that is where a hosts file can be given. */
  @Test
  @EnabledOnOs(value = LINUX, disabledReason = "It needs 127.0.0.2.")
  void aNameIsFollowedToItsNewAddress(@TempDir Path directory) throws Exception {
    Process application =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-Djdk.net.hosts.file=" + directory.resolve("hosts"),
                "-cp",
                System.getProperty("java.class.path"),
                Application.class.getName())
            .redirectErrorStream(true)
            .start();
    String output = new String(application.getInputStream().readAllBytes(), UTF_8);

    assertThat(application.waitFor()).as(output).isZero();
  }

  static final class Application {
    private Application() {}

    public static void main(String[] arguments) throws Exception {
      Path hosts = Path.of(System.getProperty("jdk.net.hosts.file"));
      Files.writeString(hosts, "127.0.0.1 " + NAME);
      Server node = serveAt("127.0.0.1", 0);
      int port = node.getPort();
      try (Lockstep client = connect(NAME + ":" + port)) {
        client.admin().listTopics();

        node.shutdownNow().awaitTermination();
        node = serveAt("127.0.0.2", port);
        Files.writeString(hosts, "127.0.0.2 " + NAME);

        assertThat(client.admin().listTopics()).isEmpty();
        assertThat(InetAddress.getAllByName(NAME)[0].getHostAddress())
            .as("what the application's own cache holds")
            .isEqualTo("127.0.0.1");
      } finally {
        node.shutdownNow();
      }
    }
  }

  private static Lockstep connect(String address) {
    return Lockstep.builder().servers(address).timeout(TIMEOUT).build();
  }

  private static Server serveAt(String ip, int port) throws IOException {
    return NettyServerBuilder.forAddress(new InetSocketAddress(ip, port))
        .addService(
            new LogGrpc.LogImplBase() {
              @Override
              public void getRoutes(
                  GetRoutesRequest request, StreamObserver<GetRoutesResponse> caller) {
                caller.onNext(GetRoutesResponse.getDefaultInstance());
                caller.onCompleted();
              }
            })
        .addService(
            new AdminGrpc.AdminImplBase() {
              @Override
              public void listTopics(
                  ListTopicsRequest request, StreamObserver<ListTopicsResponse> caller) {
                caller.onNext(ListTopicsResponse.getDefaultInstance());
                caller.onCompleted();
              }
            })
        .build()
        .start();
  }
}
