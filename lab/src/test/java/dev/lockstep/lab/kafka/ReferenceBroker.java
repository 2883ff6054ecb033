package dev.lockstep.lab.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.HostAndPort;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/** One real Kafka broker in this JVM, which is its own controller. */
final class ReferenceBroker implements AutoCloseable {
  private final KafkaRaftServer server;

  /** Beside the addresses, it differs from the defaults only to run alone and to start quickly. */
  private static String settings(HostAndPort address, HostAndPort controller, Path data) {
    return """
      process.roles=broker,controller
      node.id=1
      listeners=PLAINTEXT://%1$s,CONTROLLER://%2$s
      controller.quorum.voters=1@%2$s
      controller.listener.names=CONTROLLER
      log.dirs=%3$s
      auto.create.topics.enable=false
      group.initial.rebalance.delay.ms=0
      log.cleaner.dedupe.buffer.size=2097152
      offsets.topic.num.partitions=1
      offsets.topic.replication.factor=1
      transaction.abort.timed.out.transaction.cleanup.interval.ms=200
      transaction.state.log.min.isr=1
      transaction.state.log.num.partitions=1
      transaction.state.log.replication.factor=1
      """
        .formatted(address, controller, data);
  }

  ReferenceBroker(Path directory, HostAndPort address, HostAndPort controller) throws IOException {
    Path file =
        Files.writeString(
            directory.resolve("server.properties"),
            settings(address, controller, directory.resolve("kafka")));
    String[] format = {"format", "--cluster-id=" + Uuid.randomUuid(), "--config=" + file};
    assertThat(StorageTool.execute(format, System.out)).as("Formatting Kafka's storage").isZero();
    server =
        new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps(file.toString())), Time.SYSTEM);
    server.startup();
  }

  @Override
  public void close() {
    server.shutdown();
    server.awaitShutdown();
  }
}
