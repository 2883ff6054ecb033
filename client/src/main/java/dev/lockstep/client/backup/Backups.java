package dev.lockstep.client.backup;

import dev.lockstep.client.backup.BackupProgress.Stage;
import dev.lockstep.client.errors.BadBackupException;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.routing.ClusterClient;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Path;
import java.util.Set;

/**
 * Copies topics to a file and back, with their offsets. Get one from {@code Lockstep.backups()}.
 * Each call blocks, holds a few batches in memory at a time, and ends if its thread is interrupted.
 */
public final class Backups {
  private final ClusterClient cluster;

  public Backups(ClusterClient cluster) {
    this.cluster = cluster;
  }

  /**
   * Backs up the topics, or all if none is given, as one consistent cut while they are in use. The
   * file gets its name only once it is whole, durable and checked.
   *
   * @throws FileAlreadyExistsException rather than replace a file
   */
  public BackupContents write(Path file, Set<String> topics, BackupProgress progress)
      throws IOException {
    try (var pending = new PendingFile(file)) {
      new BackupWriter(cluster, new FrameWriter(pending.channel()), progress).write(topics);
      BackupContents contents = check(pending.path(), progress);
      pending.publish();
      return contents;
    }
  }

  /**
   * Reads every byte of a backup. It needs no cluster.
   *
   * @throws BadBackupException naming what is wrong with the file
   */
  public static BackupContents check(Path file, BackupProgress progress) throws IOException {
    try (var reader = new BackupReader(file, Stage.CHECKING, progress)) {
      return reader.read((partition, batch) -> {});
    }
  }

  /**
   * Checks the whole backup and every topic in the way, and only then creates and fills the topics.
   * If it fails or is stopped, call it again: it goes on from where the partitions are.
   *
   * @return the topics that are restored, under their new names
   * @throws BadBackupException naming what is wrong with the file
   * @throws LockstepException with {@code RESTORE_CONFLICT} if a topic exists with other records
   */
  public BackupContents restore(Path file, RestoreOptions options, BackupProgress progress)
      throws IOException {
    return new Restore(cluster, check(file, progress), options).run(file, progress);
  }
}
