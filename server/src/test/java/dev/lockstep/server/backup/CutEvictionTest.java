package dev.lockstep.server.backup;

import static dev.lockstep.server.KeyedTopic.eventually;

import dev.lockstep.api.v1.BackupGrpc;
import dev.lockstep.api.v1.TakeCutRequest;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class CutEvictionTest {
  @Test
  void aCutDoesNotKeepRetentionFromFreeingAFullDisk() throws IOException {
    var usable = new AtomicLong(Long.MAX_VALUE);
    Disk disk =
        new Disk() {
          @Override
          public long usableBytes(Path directory) {
            return usable.get();
          }
        };
    var platform = new Platform(disk, Platform.REAL.network(), Platform.REAL.clock());
    try (var cluster =
        new LocalCluster(1, LocalCluster.tuning(4 << 20, 4 << 20), node -> platform).startAll()) {
      KeyedTopic topic = KeyedTopic.create(cluster);
      topic.put("tea", "3");
      var take = TakeCutRequest.newBuilder().addTopics(topic.name()).setLeaseMs(300_000).build();
      var backups = BackupGrpc.newBlockingStub(cluster.channel("n1"));
      eventually().ignoreExceptions().until(() -> backups.takeCut(take).getTopicsCount() == 1);
      topic.alter("retention.ms", "0");

      usable.set(1 << 20);

      eventually().until(() -> topic.status().getStartOffset() == 1);
    }
  }
}
