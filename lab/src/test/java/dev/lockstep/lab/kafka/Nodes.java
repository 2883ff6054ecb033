package dev.lockstep.lab.kafka;

import com.google.common.base.Joiner;
import com.google.common.net.HostAndPort;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.server.node.Node;
import dev.lockstep.server.runtime.config.KafkaConfig;
import dev.lockstep.server.runtime.config.MonitoringConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.server.runtime.config.Tuning;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Lockstep nodes with Kafka listeners in this JVM, on loopback. */
final class Nodes implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofSeconds(90);

  private static final long MEMORY_BYTES = 32 << 20;

  private final Workspace workspace;
  private final List<NodeConfig> configs = new ArrayList<>();
  private final Map<HostAndPort, Node> running = new ConcurrentHashMap<>();

  /** Returns once all are ready. */
  Nodes(Path scratch, int size) throws IOException {
    workspace = new Workspace(scratch, scratch.resolve("logs"));
    List<HostAndPort> seeds = Stream.generate(this::freeAddress).limit(size).toList();
    for (HostAndPort peer : seeds) {
      String name = "n" + (configs.size() + 1);
      HostAndPort grpc = freeAddress();
      List<HostAndPort> kafka = List.of(freeAddress());
      configs.add(
          new NodeConfig(
              name,
              workspace.root().resolve(name),
              grpc,
              peer,
              freeAddress(),
              grpc,
              peer,
              seeds,
              tuning(),
              /* rack= */ "",
              SecurityConfig.LOOPBACK_ONLY,
              new KafkaConfig(kafka, kafka, /* autoCreateTopics= */ false),
              MonitoringConfig.DEFAULT,
              /* httpHosts= */ List.of()));
    }
    startAll();
  }

  private static Tuning tuning() {
    Tuning usual = Tuning.defaults();
    return new Tuning(
        usual.failureTimeout(),
        usual.requestTimeout(),
        usual.producerExpiry(),
        MEMORY_BYTES,
        MEMORY_BYTES,
        usual.snapshotIntervalBytes(),
        usual.raftLogRetentionBytes(),
        usual.auditBytes(),
        usual.background());
  }

  HostAndPort freeAddress() {
    return HostAndPort.fromParts("127.0.0.1", workspace.freePort());
  }

  /** Those of the Kafka listeners. */
  List<HostAndPort> addresses() {
    return configs.stream().map(config -> config.kafka().advertise().get(0)).toList();
  }

  String bootstrapServers() {
    return Joiner.on(',').join(addresses());
  }

  /** The node hands nothing over, so the others and its clients see it die. */
  void stop(HostAndPort address) {
    running.remove(address).close();
  }

  /** Starts those that are stopped, and waits until all are ready. */
  void startAll() {
    for (NodeConfig config : configs) {
      running.computeIfAbsent(config.kafka().advertise().get(0), stopped -> Node.start(config));
    }
    running
        .values()
        .forEach(
            node -> node.ready().copy().orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS).join());
  }

  @Override
  public void close() {
    try (workspace) {
      List.copyOf(running.keySet()).forEach(this::stop);
    }
  }
}
