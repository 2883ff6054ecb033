package dev.lockstep.server.storage.disk;

import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** Syncs nothing. */
public final class UnsyncedDisk implements Disk {
  @Override
  public void sync(Path file, FileChannel channel) {}

  @Override
  public void syncDirectory(Path directory) {}
}
