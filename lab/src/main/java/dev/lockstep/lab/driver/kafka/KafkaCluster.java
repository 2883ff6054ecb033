package dev.lockstep.lab.driver.kafka;

import com.google.common.util.concurrent.Futures;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.ProcessLimits;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.LabException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.TopicExistsException;

/** Three real Kafka brokers and a KRaft controller, as processes. Broker 1 is called n1. */
public final class KafkaCluster implements Cluster {
  private static final String CONTROLLER = "controller";
  private static final int CONTROLLER_ID = 9;

  /** The open files, or the mappings, that a broker needs beside those of its partitions. */
  private static final int SPARE_HANDLES = 2000;

  private final Testbed testbed;
  private final List<String> jvm;
  private final String clusterId = Uuid.randomUuid().toString();
  private final String controllerAddress;
  private final List<String> addresses;
  private final List<NodeProcess> brokers = new ArrayList<>();
  private final NodeProcess controller;
  private final Admin admin;
  private final long launchedAt;

  /** Tuned for the benchmark. */
  public KafkaCluster(Workspace workspace) {
    this(new Testbed(workspace, "kafka", Set.of()), KafkaSettings.JVM, KafkaSettings.BROKER);
  }

  /**
   * Formatting the disks comes before the launch, and is not timed. Closing it closes the testbed.
   *
   * @param settings for the controller too, which is the one to read some of them
   */
  KafkaCluster(Testbed testbed, List<String> jvm, Map<String, String> settings) {
    this.testbed = testbed;
    this.jvm = jvm;
    NODES.forEach(testbed::add);
    testbed.add(CONTROLLER);
    controllerAddress = testbed.newAddress(CONTROLLER);
    addresses = NODES.stream().map(testbed::newAddress).toList();
    controller = configure(CONTROLLER, "controller", "CONTROLLER://" + controllerAddress, settings);
    for (String node : NODES) {
      brokers.add(configure(node, "broker", "PLAINTEXT://" + addressOf(node), settings));
    }
    format(Stream.concat(Stream.of(CONTROLLER), NODES.stream()).toList());
    launchedAt = System.nanoTime();
    controller.start();
    brokers.forEach(NodeProcess::start);
    // Short back-offs, so that it is the brokers' start that is timed and not this client's.
    var backOffs = Map.of("reconnect.backoff.max.ms", "100", "retry.backoff.max.ms", "100");
    admin = Admin.create(clients().settingsWith(backOffs));
  }

  static String nameOf(int broker) {
    return NODES.get(broker - 1);
  }

  static int idOf(String node) {
    return node.equals(CONTROLLER) ? CONTROLLER_ID : NODES.indexOf(node) + 1;
  }

  String addressOf(String node) {
    return addresses.get(NODES.indexOf(node));
  }

  KafkaClients clients() {
    return new KafkaClients(addresses);
  }

  Admin admin() {
    return admin;
  }

  private NodeProcess configure(
      String node, String role, String listener, Map<String, String> given) {
    var settings = new Properties();
    settings.putAll(given);
    settings.setProperty("process.roles", role);
    settings.setProperty("listeners", listener);
    settings.setProperty("node.id", Integer.toString(idOf(node)));
    settings.setProperty("log.dirs", testbed.dataOf(node).toString());
    settings.setProperty("controller.listener.names", "CONTROLLER");
    settings.setProperty("controller.quorum.voters", CONTROLLER_ID + "@" + controllerAddress);
    Path config = configOf(node);
    try (Workspace.Lease lease = testbed.workspace().lease();
        var out = Files.newOutputStream(config)) {
      settings.store(out, null);
    } catch (IOException e) {
      throw new LabException("Cannot write " + config, e);
    }
    return testbed.install(
        node, new ProcessBuilder(java(jvm, List.of("kafka.Kafka", config.toString()))));
  }

  private Path configOf(String node) {
    return testbed.directory().resolve(node + ".properties");
  }

  /** Kafka does not start on an empty disk. */
  void format(List<String> nodes) {
    var arguments = new ArrayList<>(List.of(KafkaFormat.class.getName(), clusterId));
    nodes.forEach(node -> arguments.add(configOf(node).toString()));
    testbed.workspace().run(java(Cluster.QUICK_START, arguments));
  }

  /** Kafka's jars are on the lab's own class path. */
  private static String[] java(List<String> flags, List<String> main) {
    var command = new ArrayList<>(flags);
    command.add(0, Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");
    command.addAll(List.of("-cp", System.getProperty("java.class.path")));
    command.addAll(main);
    return command.toArray(String[]::new);
  }

  @Override
  public Topic createTopic(int partitions, Map<String, String> settings) {
    String name = "lab-" + UUID.randomUUID();
    create(new NewTopic(name, partitions, (short) Topic.REPLICAS).configs(settings));
    return new KafkaTopic(this, name, partitions);
  }

  /** Waits for the cluster to accept it. */
  void create(NewTopic topic) {
    await(
        "Kafka to create a topic",
        () -> {
          controller.checkAlive();
          try {
            admin.createTopics(List.of(topic)).all().get();
          } catch (ExecutionException e) {
            if (!(e.getCause() instanceof TopicExistsException)) {
              throw e;
            }
          }
          return true;
        });
  }

  @Override
  public List<NodeProcess> nodes() {
    return brokers;
  }

  @Override
  public List<NodeProcess> processes() {
    return Stream.concat(brokers.stream(), Stream.of(controller)).toList();
  }

  /** A broker keeps each partition's log open, and maps its two indexes. */
  @Override
  public void checkRoomFor(int partitions) {
    ProcessLimits.require(partitions + SPARE_HANDLES, 2L * partitions + SPARE_HANDLES);
  }

  @Override
  public void wipe(NodeProcess node) {
    testbed.wipe(node.name());
    format(List.of(node.name()));
  }

  @Override
  public long launchedAt() {
    return launchedAt;
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
    testbed.close();
  }

  void alter(String topic, Map<String, String> settings) {
    var changes = new ArrayList<AlterConfigOp>();
    settings.forEach(
        (key, value) ->
            changes.add(new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET)));
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    Futures.getUnchecked(admin.incrementalAlterConfigs(Map.of(resource, changes)).all());
  }
}
