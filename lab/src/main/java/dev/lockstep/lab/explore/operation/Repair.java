package dev.lockstep.lab.explore.operation;

import static java.util.Objects.requireNonNull;

import com.google.common.io.MoreFiles;
import com.google.common.primitives.Bytes;
import dev.lockstep.api.v1.Finding;
import dev.lockstep.lab.explore.cluster.LocalNode;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.LabException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** One byte of a record is flipped in a stopped follower's journal. */
final class Repair implements Procedure {
  @Override
  public void prepare(RunContext context) {
    byte[] value = requireNonNull(context.writeLarge().value());
    context.writeToAll();
    LocalNode damaged = context.node(RunContext.FOLLOWER);
    damaged.stop();
    context.recorder().expectDamage(damaged.name());
    Io.run("damage a record", () -> flip(value, damaged.directory().resolve("journal")));
  }

  private static void flip(byte[] value, Path journal) throws IOException {
    for (Path file : MoreFiles.listFiles(journal)) {
      byte[] bytes = Files.readAllBytes(file);
      int at = Bytes.indexOf(bytes, value);
      if (at >= 0) {
        bytes[at] ^= 1;
        Files.write(file, bytes);
        return;
      }
    }
    throw new LabException("The record to damage is not in " + journal);
  }

  @Override
  public void perform(RunContext context) {
    context.node(RunContext.FOLLOWER).start();
    context.until(
        "the replica to be repaired",
        node ->
            node.verify(RunContext.FIRST).stream()
                .allMatch(check -> check.getFinding() == Finding.FINDING_SOUND));
  }
}
