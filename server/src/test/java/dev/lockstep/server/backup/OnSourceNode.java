package dev.lockstep.server.backup;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.backup.BackupContents;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Set;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** A cluster of one node to take backups of, and a directory for them. */
abstract class OnSourceNode {
  static final int MIB = 1 << 20;

  static LocalCluster source;
  static Lockstep sourceClient;

  @TempDir Path directory;

  @BeforeAll
  static void startSource() {
    source = LocalCluster.started(1);
    sourceClient = connect(source);
  }

  @AfterAll
  static void stopSource() throws IOException {
    sourceClient.close();
    source.close();
  }

  static Lockstep connect(LocalCluster cluster) {
    return Lockstep.builder().servers(cluster.servers()).timeout(LocalCluster.PATIENCE).build();
  }

  /** Records of a quarter MiB, under keys of their own. A backup reads three at a time. */
  static void fill(KeyedTopic topic, int records) {
    for (int i = 0; i < records; i++) {
      topic.put("filler-" + i, "x".repeat(MIB / 4));
    }
  }

  Path file() {
    return directory.resolve("the 100%s backup.bin");
  }

  BackupContents backUp(KeyedTopic topic, BackupProgress progress) throws IOException {
    return sourceClient.backups().write(file(), Set.of(topic.name()), progress);
  }
}
