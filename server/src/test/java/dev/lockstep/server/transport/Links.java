package dev.lockstep.server.transport;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.awaitility.Awaitility.await;

import com.google.common.net.HostAndPort;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Member;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.runtime.config.KafkaConfig;
import dev.lockstep.server.runtime.config.MonitoringConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.statemachine.replica.CommandLevels;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Peer transports on loopback, with no node around them. */
public final class Links {
  private Links() {}

  public static Tuning tuning(Duration timeouts) {
    return new Tuning(
        timeouts,
        timeouts,
        Duration.ofDays(1),
        128 << 20,
        32 << 20,
        256 << 20,
        1 << 30,
        1 << 30,
        BackgroundConfig.DEFAULT);
  }

  /** Listening, and of one cluster, but not yet joined. */
  public static List<PeerTransport> cluster(Duration timeouts, String... names) throws IOException {
    var founding = Founding.newBuilder().setClusterId("ours");
    for (String name : names) {
      founding.addMembers(member(name, "1"));
    }
    var links = new ArrayList<PeerTransport>();
    for (Member member : founding.getMembersList()) {
      links.add(start(member, founding.build(), timeouts));
    }
    return links;
  }

  /** Returns once each has reached all the others. */
  public static void join(List<PeerTransport> links) {
    links.forEach(PeerTransport::join);
    await()
        .atMost(PATIENCE)
        .pollInterval(Duration.ofMillis(10))
        .until(
            () ->
                links.stream()
                    .flatMap(transport -> transport.peers().stream())
                    .allMatch(Peer::isUp));
  }

  static Member member(String name, String incarnation) {
    return Member.newBuilder()
        .setName(name)
        .setIncarnation(incarnation)
        .setLevel(CommandLevels.LATEST)
        .setPeerAddress(LocalCluster.freeAddress().toString())
        .build();
  }

  static PeerTransport start(Member self, Founding founding, Duration timeouts) throws IOException {
    return start(self, founding, timeouts, Optional.empty());
  }

  static PeerTransport start(
      Member self, Founding founding, Duration timeouts, Optional<NodeTls> tls) throws IOException {
    HostAndPort at = HostAndPort.fromString(self.getPeerAddress());
    var config =
        new NodeConfig(
            self.getName(),
            Path.of("unused"),
            at,
            at,
            at,
            at,
            at,
            List.of(at),
            tuning(timeouts),
            /* rack= */ "",
            SecurityConfig.LOOPBACK_ONLY,
            KafkaConfig.OFF,
            MonitoringConfig.DEFAULT,
            /* httpHosts= */ List.of());
    var transport = new PeerTransport(config, self, Network.REAL, tls, InstantSource.system());
    transport.belongTo(founding);
    transport.start();
    return transport;
  }
}
