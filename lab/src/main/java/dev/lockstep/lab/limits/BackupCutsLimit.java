package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.LabException;
import java.nio.file.Path;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;

/** The cuts that a backup takes when trims remove what it has yet to copy. */
final class BackupCutsLimit implements Limit {

  private static final String TOPIC = "cuts";
  private static final int CUTS = 5;

  private final LimitCluster cluster;
  private final TopicPartition trimmed = new TopicPartition(TOPIC, 1);
  private long lastOffset;

  BackupCutsLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    cluster.topics.create(TOPIC, 2, 3);
    append(0);
    lastOffset = append(trimmed.partition());
  }

  @Override
  public void write(int round) {
    backUp(CUTS - 1);
  }

  @Override
  public void exceed() {
    try {
      backUp(CUTS);
    } catch (LockstepException e) {
      Checks.expectRefusal(e::toString, "after " + CUTS + " cuts");
      return;
    }
    throw new LabException("Expected the backup to fail.");
  }

  @Override
  public void verify() {
    backUp(CUTS - 1);
  }

  /** Each cut reports progress once it has copied the first partition's only batch. */
  private void backUp(int cutsToLose) {
    var left = new AtomicInteger(cutsToLose);
    BackupProgress trimming =
        (stage, done, total) -> {
          if (stage == BackupProgress.Stage.COPYING && left.getAndDecrement() > 0) {
            lastOffset = append(trimmed.partition());
            cluster.admin().trim(trimmed, lastOffset);
          }
        };
    Path file = cluster.testbed.directory().resolve(UUID.randomUUID() + ".backup");
    var contents =
        Io.call("back up", () -> cluster.client().backups().write(file, Set.of(TOPIC), trimming));
    Checks.expectCount(contents.topics().get(0).records(), 2, "records in the backup");
  }

  private long append(int partition) {
    return cluster
        .topics
        .produce(
            ProduceRequest.newBuilder()
                .setTopic(TOPIC)
                .setPartition(partition)
                .addRecords(Sizes.recordWith(1)))
        .getBaseOffset();
  }
}
