package dev.lockstep.server.security;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.contentOf;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.condition.OS.LINUX;

import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import dev.lockstep.api.v1.GetRoutesRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.runtime.config.KafkaConfig;
import dev.lockstep.server.runtime.config.MonitoringConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.server.transport.Network;
import dev.lockstep.wire.net.HostResolver;
import dev.lockstep.wire.tls.TlsFiles;
import io.grpc.ManagedChannel;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.io.TempDir;

/** Each node has one host for all of its ports, and TLS checks it. */
@Timeout(180)
class AddressesTest {
  private record Host(String dialled, String certified) {}

  @Test
  void ipv6WorksOnEveryPathWithAndWithoutAZone() throws IOException {
    NetworkInterface loopback = NetworkInterface.getByInetAddress(InetAddresses.forString("::1"));
    assumeTrue(loopback != null, "This needs the address ::1.");

    useEveryPath(
        List.of(new Host("::1", "::1"), new Host("::1%" + loopback.getName(), "::1")), nodes -> {});
  }

  /** In a JVM of its own, since that is where a hosts file can be given. */
  @Test
  @EnabledOnOs(value = LINUX, disabledReason = "It needs 127.0.0.2.")
  void anyNameThatResolvesWorksOnEveryPath(@TempDir Path directory) throws Exception {
    String hosts =
        """
        127.0.0.1 App_log_1 app_other_1 a.app_log_1
        127.0.0.2 2nd.Log.3rd.
        127.0.0.3 two_addresses.nodes.test
        127.0.0.4 two_addresses.nodes.test
        """;
    Path output = directory.resolve("output");
    Process names =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-Djdk.net.hosts.file=" + Files.writeString(directory.resolve("hosts"), hosts),
                "-cp",
                System.getProperty("java.class.path"),
                Names.class.getName())
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    try {
      assertThat(names.waitFor()).as(() -> contentOf(output.toFile(), UTF_8)).isZero();
    } finally {
      names.destroyForcibly();
    }
  }

  static final class Names {
    private Names() {}

    public static void main(String[] arguments) throws IOException {
      useEveryPath(
          List.of(
              new Host("App_log_1", "app_log_1"),
              new Host("2nd.Log.3rd.", "2nd.log.3rd"),
              new Host("two_addresses.nodes.test", "*.nodes.test")),
          Names::otherNamesAreRefused);
      try (var second = new ServerSocket(0, 1, InetAddresses.forString("127.0.0.4"));
          Socket peer =
              Network.REAL.connect(
                  HostAndPort.fromParts("two_addresses.nodes.test", second.getLocalPort()),
                  PATIENCE)) {
        assertThat(peer.getInetAddress()).isEqualTo(second.getInetAddress());
      }
    }

    private static void otherNamesAreRefused(LocalCluster nodes) {
      NodeConfig node = nodes.config("n1");
      TlsFiles own = node.security().tls().orElseThrow();
      Path strange = Authority.trust(node.dataDirectory().resolveSibling("ca"), new Authority());
      for (String other : List.of("app_other_1", "a.app_log_1")) {
        assertRefused(HostAndPort.fromParts(other, node.listen().getPort()), own, "name matching");
      }
      assertRefused(node.listen(), new TlsFiles(strange, Optional.empty()), "certification path");
    }

    private static void assertRefused(HostAndPort address, TlsFiles files, String why) {
      assertThatThrownBy(
              () ->
                  call(address, files, log -> log.getRoutes(GetRoutesRequest.getDefaultInstance())))
          .hasStackTraceContaining(why);
    }
  }

  private static void useEveryPath(List<Host> hosts, Consumer<LocalCluster> more)
      throws IOException {
    try (var nodes =
        new LocalCluster(
            hosts.size(), LocalCluster.tuning(256 << 20, 1 << 30), n -> Platform.REAL)) {
      moveTo(hosts, nodes);
      nodes.startAll();
      TlsFiles files = nodes.config("n1").security().tls().orElseThrow();
      TlsFiles.Identity own = files.identity().orElseThrow();
      for (String server : nodes.servers()) {
        try (Lockstep client =
            Lockstep.builder()
                .servers(server)
                .tls(files.authorities())
                .certificate(own.certificate(), own.key())
                .build()) {
          if (client.admin().listTopics().isEmpty()) {
            // With one replica each, every node leads a partition.
            client
                .admin()
                .createTopic(NewTopic.named("t").withPartitions(hosts.size()).withReplicas(1));
          }
        }
      }
      for (int turn = 0; turn < hosts.size(); turn++) {
        NodeConfig node = nodes.config(nodes.names().get(turn));
        long offset = turn;
        call(
            node.advertise(),
            files,
            log -> {
              for (int partition = 0; partition < hosts.size(); partition++) {
                assertThat(
                        log.produce(batch("t", "v").setPartition(partition).build())
                            .getBaseOffset())
                    .isEqualTo(offset);
              }
            });
        for (InetAddress each : InetAddress.getAllByName(node.listen().getHost())) {
          for (HostAndPort port : List.of(node.listen(), node.peerListen(), node.http())) {
            new Socket(each, port.getPort()).close();
          }
        }
      }
      more.accept(nodes);
    }
  }

  private static void moveTo(List<Host> hosts, LocalCluster nodes) {
    var authority = new Authority();
    List<HostAndPort> seeds = hosts.stream().map(AddressesTest::freePortAt).toList();
    for (int i = 0; i < hosts.size(); i++) {
      NodeConfig plain = nodes.config(nodes.names().get(i));
      HostAndPort listen = freePortAt(hosts.get(i));
      TlsFiles files =
          authority
              .nodeAt(plain.name(), hosts.get(i).certified())
              .writeTo(plain.dataDirectory().getParent(), plain.name(), authority);
      nodes.configure(
          new NodeConfig(
              plain.name(),
              plain.dataDirectory(),
              listen,
              seeds.get(i),
              freePortAt(hosts.get(i)),
              listen,
              seeds.get(i),
              seeds,
              plain.tuning(),
              plain.rack(),
              new SecurityConfig(Optional.of(files), /* insecure= */ false, CallerLimits.DEFAULT),
              KafkaConfig.OFF,
              MonitoringConfig.DEFAULT,
              /* httpHosts= */ List.of()));
    }
  }

  private static HostAndPort freePortAt(Host host) {
    return HostAndPort.fromParts(host.dialled(), LocalCluster.freeAddress().getPort());
  }

  private static void call(
      HostAndPort address, TlsFiles files, Consumer<LogGrpc.LogBlockingStub> calls) {
    var credentials = Authority.unchecked(files).channelCredentials();
    ManagedChannel channel =
        HostResolver.channelTo(
                address, target -> NettyChannelBuilder.forTarget(target, credentials))
            .build();
    try {
      calls.accept(LogGrpc.newBlockingStub(channel).withDeadlineAfter(PATIENCE));
    } finally {
      channel.shutdownNow();
    }
  }
}
