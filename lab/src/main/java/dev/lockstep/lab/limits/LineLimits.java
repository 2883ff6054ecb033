package dev.lockstep.lab.limits;

import com.google.common.base.Strings;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.support.Io;
import dev.lockstep.wire.Limits;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Collections;

/**
 * The longest lines that {@code lockstep produce} takes, each of which holds the largest record.
 */
final class LineLimits implements Limit {
  private static final int JSON_BYTES = 21 << 20;

  /** Its value is all zeros, each of which takes six bytes in JSON. */
  private static final Record LARGEST = Sizes.recordOf(Limits.MAX_RECORD_BYTES);

  private final LimitCluster cluster;
  private Position partition = Position.getDefaultInstance();

  LineLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create("lines"), 0);
  }

  @Override
  public void write(int round) {
    String output =
        produce("lines", LARGEST.getValue().toStringUtf8()) + produce("jsonl", jsonOf(JSON_BYTES));
    Checks.expect(cluster.topics.endOf(partition) == 2L * round, "both records, but got " + output);
  }

  @Override
  public void exceed() {
    String line = produce("lines", LARGEST.getValue().toStringUtf8() + "x");
    String json = produce("jsonl", jsonOf(JSON_BYTES + 1));
    // Their time is mostly that of starting a JVM.
    Checks.expectRefusal(() -> line, Limits.MAX_RECORD_BYTES);
    Checks.expectRefusal(() -> json, "longer than 21 MiB");
  }

  @Override
  public void verify() {
    cluster.topics.expectStored(partition, 0, Collections.nCopies(2 * ROUNDS, LARGEST));
  }

  private static String jsonOf(int bytes) {
    String value = "\\u0000".repeat(LARGEST.getValue().size());
    return Strings.padEnd("{\"value\": \"" + value + "\"}", bytes, ' ');
  }

  /** Returns what the command printed. */
  private String produce(String format, String line) {
    var command =
        new ProcessBuilder(
            LockstepCluster.LAUNCHER.toString(),
            "produce",
            partition.getTopic(),
            "--servers=" + cluster.servers(),
            "--format=" + format,
            "--compression=lz4");
    return Io.call(
        "run lockstep produce",
        () -> {
          Process process = command.redirectErrorStream(true).start();
          try (OutputStream input = process.getOutputStream()) {
            input.write(line.getBytes(StandardCharsets.UTF_8));
          }
          return new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        });
  }
}
