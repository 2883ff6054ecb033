package dev.lockstep.server.storage.disk;

import static dev.lockstep.server.storage.disk.Programs.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.lockstep.server.LocalCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** An ext4 file system of the test's own, in a file, whose power can be cut. */
final class LoopImage implements AutoCloseable {
  private final Path image;
  private final Path mountPoint;
  private boolean mounted;

  LoopImage(Path parent, String name) throws IOException {
    image = parent.toRealPath().resolve(name + ".img");
    mountPoint = Files.createDirectory(parent.toRealPath().resolve(name));
    run("truncate", "--size=512M", image);
    run("mkfs.ext4", "-q", "-b", "4096", image);
  }

  /** What this machine lacks, if anything. */
  static Optional<String> missingPrerequisite(Path scratch) {
    try (var probe = new LoopImage(scratch, "probe")) {
      run("xfs_io", "-V");
      probe.mount();
      return Optional.empty();
    } catch (IOException e) {
      return Optional.of(e.getMessage());
    }
  }

  Path mountPoint() {
    return mountPoint;
  }

  /** The long commit interval keeps ext4 from saving by itself what nobody synced. */
  void mount() throws IOException {
    run("mount", "-o", "loop,commit=600", image, mountPoint);
    mounted = true;
  }

  /** Stops the file system without writing anything more. */
  void cutPower() throws IOException {
    // The call stops whichever file system holds the path, so it must be this one.
    String device = run("findmnt", "--noheadings", "--output=SOURCE", "--mountpoint", mountPoint);
    assertThat(run("losetup", "--noheadings", "--output=BACK-FILE", device))
        .isEqualTo(image.toString());
    run("xfs_io", "-x", "-c", "shutdown", mountPoint);
  }

  /** Unmounts. */
  @Override
  public void close() throws IOException {
    if (mounted) {
      run("umount", mountPoint);
      mounted = false;
      // Another mount namespace may hold it a little longer, and a new mount would get it back.
      await()
          .atMost(LocalCluster.PATIENCE)
          .until(() -> run("losetup", "--associated", image).isEmpty());
    }
  }
}
