package dev.lockstep.lab.driver.kafka;

import com.google.common.base.Joiner;
import com.google.common.collect.ImmutableMap;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.ProducerProfile;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.utils.internals.AppInfoParser;

/** Everything in which the lab's Kafka differs from a default one, apart from its addresses. */
public final class KafkaSettings {
  /** The flags of Kafka's own start script, and those for memory that Lockstep's launcher sets. */
  static final List<String> JVM =
      List.of(
          Cluster.HEAP,
          "-XX:+UseG1GC",
          "-XX:MaxGCPauseMillis=20",
          "-XX:InitiatingHeapOccupancyPercent=35",
          "-XX:+ExplicitGCInvokesConcurrent",
          "-XX:MaxInlineLevel=15",
          "-XX:-UsePerfData",
          "-XX:G1HeapRegionSize=4m",
          // Only Linux knows the next.
          "-XX:+IgnoreUnrecognizedVMOptions",
          "-XX:+UseTransparentHugePages");

  static final ImmutableMap<String, String> BROKER =
      ImmutableMap.<String, String>builder()
          .put("min.insync.replicas", "2")
          // The kernel sizes the buffers, as it does for Lockstep.
          .put("socket.send.buffer.bytes", "-1")
          .put("socket.receive.buffer.bytes", "-1")
          .put("replica.socket.receive.buffer.bytes", "-1")
          .put("message.max.bytes", "4194304")
          .put("replica.fetch.max.bytes", "4194304")
          .put("replica.fetch.response.max.bytes", "33554432")
          // A deleted topic's files go at once, and not in the middle of a later run.
          .put("log.segment.delete.delay.ms", "100")
          // By default the cleaner would look for work only every 15 s.
          .put("log.cleaner.backoff.ms", "200")
          .put("log.initial.task.delay.ms", "1000")
          // By default a transaction would wait 20 ms for the markers of the one before.
          .put("add.partitions.to.txn.retry.backoff.ms", "1")
          .put("transaction.state.log.num.partitions", "12")
          .put("offsets.topic.num.partitions", "12")
          // A follower that is still opening thousands of new partitions would leave their ISRs.
          // One that is dead or frozen leaves them when its session ends, whatever this is.
          .put("replica.lag.time.max.ms", "300000")
          // A producer may ask a broker for a new topic before that broker has heard of it.
          .put("auto.create.topics.enable", "false")
          .buildOrThrow();

  public static final ImmutableMap<String, String> FSYNC = ImmutableMap.of("flush.messages", "1");

  static final ImmutableMap<String, String> CONSUMER =
      ImmutableMap.of(
          "receive.buffer.bytes", "-1",
          "max.partition.fetch.bytes", "2097152",
          "max.poll.records", "5000",
          "isolation.level", "read_committed",
          "auto.offset.reset", "earliest");

  private KafkaSettings() {}

  static Map<String, String> producer(ProducerProfile profile) {
    var settings = new LinkedHashMap<String, String>();
    if (profile != ProducerProfile.DEFAULTS) {
      settings.putAll(ImmutableMap.of("acks", "all", "send.buffer.bytes", "-1"));
    }
    settings.putAll(
        switch (profile) {
          case DEFAULTS -> ImmutableMap.<String, String>of();
          case THROUGHPUT ->
              ImmutableMap.of(
                  "batch.size", "1048576",
                  "linger.ms", "10",
                  "buffer.memory", "67108864",
                  "max.request.size", "4194304");
          case LATENCY -> ImmutableMap.of("batch.size", "262144", "linger.ms", "5");
          case ONE_IN_FLIGHT -> ImmutableMap.of("linger.ms", "0");
          case TRANSACTIONS -> ImmutableMap.of("linger.ms", "0", "retry.backoff.ms", "1");
          // With the default, the producer would wait 30 s on a frozen leader long since replaced.
          case FAILOVER -> ImmutableMap.of("request.timeout.ms", "1000");
          // Each partition takes a whole batch from the buffer, however little it has to send.
          case MANY_PARTITIONS ->
              ImmutableMap.of(
                  "batch.size",
                  "1024",
                  "retry.backoff.max.ms",
                  "500",
                  "max.block.ms",
                  Long.toString(ProducerProfile.LONG_DELIVERY.toMillis()),
                  "delivery.timeout.ms",
                  Long.toString(ProducerProfile.LONG_DELIVERY.toMillis()));
        });
    return settings;
  }

  public static String version() {
    return AppInfoParser.getVersion();
  }

  public static Map<String, String> describe() {
    var settings = new LinkedHashMap<String, String>();
    settings.put("Brokers", "Three, and a separate controller, with " + String.join(" ", JVM));
    settings.put("Broker settings", join(BROKER));
    settings.put("Topic and transaction log for kafka-fsync", join(FSYNC));
    settings.putAll(describeClients());
    return settings;
  }

  public static Map<String, String> describeClients() {
    var settings = new LinkedHashMap<String, String>();
    for (ProducerProfile profile : ProducerProfile.values()) {
      Map<String, String> tuning = producer(profile);
      settings.put("Producer for " + profile, tuning.isEmpty() ? "Defaults" : join(tuning));
    }
    settings.put("Consumer", join(CONSUMER));
    return settings;
  }

  public static String join(Map<String, String> settings) {
    return Joiner.on(", ").withKeyValueSeparator("=").join(settings);
  }
}
