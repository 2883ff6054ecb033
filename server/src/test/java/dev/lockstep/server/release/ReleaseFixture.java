package dev.lockstep.server.release;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.AccessRule;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** What a release stores in its fixtures: some of each kind of row, entry and file. */
final class ReleaseFixture {
  static final String LARGE = "x".repeat(100_000);

  private ReleaseFixture() {}

  /** Writes a data directory, as data.zip, and a backup of it. */
  static void write(Path directory) throws IOException {
    Files.createDirectories(directory);
    // The snapshots are frequent, so that some rows are in RocksDB and others only in the journal.
    try (var cluster =
        new LocalCluster(1, LocalCluster.tuning(64 << 10, 1 << 30), name -> Platform.REAL)
            .startAll()) {
      try (Lockstep client = Lockstep.builder().servers(cluster.servers()).build()) {
        fill(cluster, client);
        client.backups().write(directory.resolve("backup.bin"), Set.of(), BackupProgress.IGNORED);
      }
      cluster.stopAll();
      try (FileSystem zip =
          FileSystems.newFileSystem(directory.resolve("data.zip"), Map.of("create", true))) {
        copy(cluster.config("n1").dataDirectory(), zip.getPath("/"));
      }
    }
  }

  private static void fill(LocalCluster cluster, Lockstep client) {
    Admin admin = client.admin();
    admin.createTopic(NewTopic.named("orders").withPartitions(2));
    cluster
        .admin("n1")
        .createTopic(
            CreateTopicRequest.newBuilder()
                .setName("prices")
                .putSettings("cleanup.policy", "compact")
                .build());
    var prices = new KeyedTopic(cluster, "prices");
    prices.put("tea", "2");
    prices.put("milk", "1");
    prices.put("tea", "3");
    prices.put("milk", null);
    prices.compact();
    for (Compression compression : Compression.values()) {
      try (Producer producer = client.producer().compression(compression).build()) {
        producer.send(order(0, compression.name(), LARGE)).join();
      }
    }
    try (TransactionalProducer producer = client.producer().buildTransactional("checkout")) {
      producer.begin();
      producer.send(order(1, "order-1", "aborted")).join();
      producer.abort();
      producer.begin();
      producer.send(order(1, "order-2", "paid"));
      producer.commit();
    }
    admin.groups().reset("billing", Map.of(new TopicPartition("orders", 1), 1L));
    admin.access().grant("shop", AccessRule.onTopic(AccessRule.Right.WRITE, "orders").asPrefix());
    admin.access().createToken("shop");
  }

  private static ProducerRecord order(int partition, String key, String value) {
    return ProducerRecord.of("orders", key.getBytes(UTF_8), value.getBytes(UTF_8))
        .withPartition(partition);
  }

  /** Without RocksDB's own log, which tells of the machine. */
  static void copy(Path from, Path to) throws IOException {
    try (Stream<Path> files = Files.walk(from)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        if (!file.getFileName().toString().matches("LOG.*|OPTIONS-.*")) {
          Path copy = to.resolve(from.relativize(file).toString());
          Files.createDirectories(copy.getParent());
          Files.copy(file, copy);
        }
      }
    }
  }
}
