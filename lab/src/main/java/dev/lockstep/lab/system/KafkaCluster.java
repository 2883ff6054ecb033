package dev.lockstep.lab.system;

import dev.lockstep.lab.host.LabException;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Programs;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.host.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.TopicExistsException;

/** Three real Kafka brokers and a KRaft controller, as processes on loopback. */
public final class KafkaCluster implements Cluster {
  private static final int CONTROLLER_ID = 9;

  private final Workspace workspace;
  private final Path directory;
  private final String controllerAddress;
  private final List<Path> configs = new ArrayList<>();
  private final List<NodeProcess> brokers = new ArrayList<>();
  private final NodeProcess controller;
  private final String servers;
  private final Admin admin;
  private final long launchedAt;

  /** Formatting the disks comes before the launch, and is not timed. */
  public KafkaCluster(Workspace workspace) {
    this.workspace = workspace;
    directory = workspace.newDirectory("kafka");
    controllerAddress = workspace.freeAddress();
    controller =
        configure(
            CONTROLLER_ID,
            Map.of(
                "process.roles", "controller", "listeners", "CONTROLLER://" + controllerAddress));
    List<String> addresses = Stream.generate(workspace::freeAddress).limit(Topic.REPLICAS).toList();
    for (String address : addresses) {
      var settings = new HashMap<>(KafkaSettings.BROKER);
      settings.putAll(Map.of("process.roles", "broker", "listeners", "PLAINTEXT://" + address));
      brokers.add(configure(brokers.size() + 1, settings));
    }
    servers = String.join(",", addresses);
    format();
    launchedAt = System.nanoTime();
    controller.start();
    brokers.forEach(NodeProcess::start);
    // Short back-offs, so that it is the brokers' start that is timed and not this client's.
    admin =
        Admin.create(
            Map.of(
                "bootstrap.servers",
                servers,
                "reconnect.backoff.max.ms",
                "100",
                "retry.backoff.max.ms",
                "100"));
  }

  private NodeProcess configure(int id, Map<String, String> own) {
    Path data = directory.resolve("node-" + id);
    var settings = new Properties();
    settings.putAll(own);
    settings.setProperty("node.id", Integer.toString(id));
    settings.setProperty("log.dirs", data.toString());
    settings.setProperty("controller.listener.names", "CONTROLLER");
    settings.setProperty("controller.quorum.voters", CONTROLLER_ID + "@" + controllerAddress);
    settings.setProperty("min.insync.replicas", "2");
    Path config = directory.resolve("node-" + id + ".properties");
    try (var out = Files.newOutputStream(config)) {
      settings.store(out, null);
    } catch (IOException e) {
      throw new LabException("Cannot write " + config, e);
    }
    configs.add(config);
    var command = new ProcessBuilder(java(KafkaSettings.JVM, "kafka.Kafka", config.toString()));
    return workspace.newProcess("kafka", Integer.toString(id), data, command);
  }

  private void format() {
    var arguments =
        new ArrayList<>(List.of(KafkaFormat.class.getName(), Uuid.randomUuid().toString()));
    configs.forEach(config -> arguments.add(config.toString()));
    Programs.run(java(List.of("-XX:TieredStopAtLevel=1"), arguments.toArray(String[]::new)));
  }

  /** Kafka's jars are on the lab's own class path. */
  private static List<String> java(List<String> flags, String... main) {
    var command =
        new ArrayList<>(
            List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
    command.addAll(flags);
    command.addAll(
        List.of(
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-cp",
            System.getProperty("java.class.path")));
    command.addAll(List.of(main));
    return command;
  }

  @Override
  public Topic createTopic(int partitions, Contender contender) {
    String name = "lab-" + UUID.randomUUID();
    NewTopic topic =
        new NewTopic(name, partitions, (short) Topic.REPLICAS)
            .configs(contender == Contender.KAFKA_FSYNC ? KafkaSettings.FSYNC : Map.of());
    Waiting.until(
        "Kafka to create a topic",
        () -> {
          controller.checkAlive();
          brokers.forEach(NodeProcess::checkAlive);
          try {
            admin.createTopics(List.of(topic)).all().get();
          } catch (ExecutionException e) {
            if (!(e.getCause() instanceof TopicExistsException)) {
              throw e;
            }
          }
          return true;
        });
    return new KafkaTopic(servers, admin, name, partitions, brokers);
  }

  @Override
  public List<NodeProcess> nodes() {
    return brokers;
  }

  @Override
  public long launchedAt() {
    return launchedAt;
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
    brokers.forEach(NodeProcess::kill);
    controller.kill();
    workspace.delete(directory);
  }
}
