package dev.lockstep.server.consensus;

import dev.lockstep.server.storage.disk.Disk;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/** A disk whose syncs a test can hold up or fail. */
public final class HeldDisk implements Disk {
  private volatile CompletableFuture<Boolean> gate = CompletableFuture.completedFuture(true);

  public void hold() {
    gate = new CompletableFuture<>();
  }

  public void release() {
    gate.complete(true);
  }

  public void fail() {
    gate = CompletableFuture.completedFuture(false);
  }

  @Override
  public void sync(Path file, FileChannel channel) throws IOException {
    if (!gate.join()) {
      throw new IOException("The disk is broken");
    }
    Disk.REAL.sync(file, channel);
  }
}
