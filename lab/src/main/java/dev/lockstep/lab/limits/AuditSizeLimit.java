package dev.lockstep.lab.limits;

import static dev.lockstep.lab.limits.LimitCluster.VICTIM;

import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Io;
import java.io.File;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.stream.Stream;

/** A log that is full. A month of changes cannot be made in a day, so its old files are planted. */
final class AuditSizeLimit implements Limit {
  /** So that a tenth of the file system is the limit. */
  static final long BEYOND_ANY_DISK = 1L << 50;

  private static final long DEFAULT_SIZE = 1L << 30;
  private static final int FILES = 16;

  private final LimitCluster cluster;
  private final Path directory;
  private final LocalDate longAgo = LocalDate.now(ZoneOffset.UTC).minusDays(60);
  private final Instant start = Instant.now();

  AuditSizeLimit(LimitCluster cluster) {
    this.cluster = cluster;
    directory = NodePorts.of(cluster, VICTIM).node().data().resolve("audit");
  }

  /** What a node's log may take. */
  static long bytesAt(NodeProcess node) {
    long size = node.flag("audit-size").map(Long::parseLong).orElse(DEFAULT_SIZE);
    return Math.min(size, node.data().toFile().getTotalSpace() / 10);
  }

  private long bytesOf(String log) {
    long all = bytesAt(NodePorts.of(cluster, VICTIM).node());
    return log.equals("access") ? all / 8 : all - all / 8;
  }

  @Override
  public void reach() {
    Checks.expect(!Files.exists(directory), "a node that has recorded nothing");
    Io.run(
        "fill the audit log",
        () -> {
          Files.createDirectory(directory);
          for (String log : List.of("changes", "access")) {
            for (int number = 1; number <= FILES; number++) {
              try (var sparse = new RandomAccessFile(planted(log, number).toFile(), "rw")) {
                sparse.setLength(bytesOf(log) / FILES);
              }
            }
          }
        });
  }

  private Path planted(String log, int number) {
    return directory.resolve("%s-%08d-%s.jsonl".formatted(log, number, longAgo));
  }

  @Override
  public void write(int round) {
    cluster.topics.create("audit-size-" + round);
  }

  /** A further line in each log takes the room of the oldest file, and of no other. */
  @Override
  public void exceed() {
    cluster.topics.create("audit-size-" + System.nanoTime());
    var unused =
        NodePorts.of(cluster, VICTIM).ask(HttpConnection.get("/api/viewer", "full.example"));
    for (String log : List.of("changes", "access")) {
      cluster.await("the oldest file of " + log + " to go", () -> !Files.exists(planted(log, 1)));
      Checks.expect(Files.exists(planted(log, 2)), "the next file of " + log + " to stay");
      long bytes =
          Io.call(
              "list the audit log",
              () -> {
                try (Stream<Path> files = Files.list(directory)) {
                  return files
                      .map(Path::toFile)
                      .filter(file -> file.getName().startsWith(log))
                      .mapToLong(File::length)
                      .sum();
                }
              });
      Checks.expect(
          bytes <= bytesOf(log),
          "at most %s bytes of %s, not %s".formatted(bytesOf(log), log, bytes));
    }
  }

  @Override
  public void verify() {
    Checks.expect(
        cluster
            .admin()
            .audit()
            .changes(VICTIM, start)
            .anyMatch(event -> event.request().contains("\"audit-size-1\"")),
        "the line of a change from before the death");
  }
}
