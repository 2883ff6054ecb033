package dev.lockstep.server.node;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.values;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.storage.disk.Disk;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StorageFailureTest {
  private static final Tuning SMALL = LocalCluster.tuning(256 << 10, 256 << 10);

  @Test
  void aFailedFsyncIsNotAcknowledgedAndStopsTheNode() throws IOException {
    var failing = new AtomicBoolean();
    Disk disk =
        new Disk() {
          @Override
          public void sync(Path file, FileChannel channel) throws IOException {
            // Only a round with the record in it: the seal of an earlier one may come first.
            if (failing.get() && Files.readString(file, ISO_8859_1).contains("doomed")) {
              throw new IOException("I/O error");
            }
            Disk.super.sync(file, channel);
          }
        };
    var platform = new Platform(disk, Platform.REAL.network(), Platform.REAL.clock());
    try (var cluster = new LocalCluster(1, SMALL, name -> platform).startAll()) {
      cluster.createTopic("orders", 1, 1);
      cluster.log("n1").produce(batch("orders", "kept").build());
      failing.set(true);

      assertThatThrownBy(() -> cluster.log("n1").produce(batch("orders", "doomed").build()))
          .isInstanceOf(StatusRuntimeException.class);
      assertThat(cluster.node("n1").terminated())
          .failsWithin(PATIENCE)
          .withThrowableThat()
          .withMessageContaining("Cannot write the journal");

      cluster.stop("n1");
      failing.set(false);
      cluster.startAll().awaitInSync("orders");
      assertThat(values(readAll(cluster.log("n1"), "orders", 0, "n1"))).startsWith("kept");
    }
  }

  @Test
  void aLostOrOlderStateStopsTheStartBeforeAnySegmentIsReclaimed(@TempDir Path aside)
      throws IOException {
    try (var cluster = new LocalCluster(1, SMALL, name -> Platform.REAL).startAll()) {
      Path state = cluster.config("n1").dataDirectory().resolve("state");
      cluster.createTopic("orders", 1, 1);
      cluster.stopAll();
      copyFiles(state, aside.resolve("older"));
      cluster.startAll().awaitInSync("orders");
      List<String> written = Collections.nCopies(20, "x".repeat(60_000));
      written.forEach(value -> cluster.log("n1").produce(batch("orders", value).build()));
      cluster.stopAll();
      copyFiles(state, aside.resolve("current"));

      Files.delete(state.resolve("CURRENT"));
      List<Path> tables = MoreFiles.listFiles(state);
      assertThatThrownBy(() -> cluster.start("n1")).hasMessageContaining("CURRENT is missing");
      assertThat(MoreFiles.listFiles(state)).hasSameElementsAs(tables);
      copyFiles(aside.resolve("older"), state);
      assertThatThrownBy(() -> cluster.start("n1")).hasMessageContaining("older than the journal");

      copyFiles(aside.resolve("current"), state);
      cluster.startAll().awaitInSync("orders");
      assertThat(values(readAll(cluster.log("n1"), "orders", 0, "n1"))).isEqualTo(written);
    }
  }

  private static void copyFiles(Path from, Path to) throws IOException {
    MoreFiles.deleteDirectoryContents(
        Files.createDirectories(to), RecursiveDeleteOption.ALLOW_INSECURE);
    for (Path file : MoreFiles.listFiles(from)) {
      Files.copy(file, to.resolve(file.getFileName()));
    }
  }
}
