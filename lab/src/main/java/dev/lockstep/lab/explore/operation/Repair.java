package dev.lockstep.lab.explore.operation;

import static java.util.Objects.requireNonNull;

import com.google.common.io.MoreFiles;
import com.google.common.primitives.Bytes;
import dev.lockstep.api.v1.Finding;
import dev.lockstep.lab.explore.cluster.LocalNode;
import dev.lockstep.lab.explore.workload.Scene;
import dev.lockstep.lab.host.LabException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** One byte of a record is flipped in a stopped follower's journal. */
final class Repair implements Procedure {
  @Override
  public void prepare(Scene scene) {
    byte[] value = requireNonNull(scene.writeLarge().value());
    scene.writeToAll();
    LocalNode damaged = scene.cluster().node(Scene.FOLLOWER);
    damaged.stop();
    scene.recorder().excuseDamage(damaged.name());
    flip(value, damaged.directory().resolve("journal"));
  }

  private static void flip(byte[] value, Path journal) {
    try {
      for (Path file : MoreFiles.listFiles(journal)) {
        byte[] bytes = Files.readAllBytes(file);
        int at = Bytes.indexOf(bytes, value);
        if (at >= 0) {
          bytes[at] ^= 1;
          Files.write(file, bytes);
          return;
        }
      }
    } catch (IOException e) {
      throw new LabException("Cannot damage " + journal, e);
    }
    throw new LabException("The record to damage is not in " + journal);
  }

  @Override
  public void perform(Scene scene) {
    scene.cluster().node(Scene.FOLLOWER).start();
    scene.until(
        "the replica to be repaired",
        node ->
            node.verify(Scene.FIRST).stream()
                .allMatch(check -> check.getFinding() == Finding.FINDING_SOUND));
  }
}
