package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.lab.host.Programs;
import dev.lockstep.lab.support.Io;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;

/** How long a node holds a change for the audit log's disk. */
final class AuditWaitLoad {
  private AuditWaitLoad() {}

  /**
   * The log hangs on opening a pipe that nobody reads. A change waits before and after its work.
   */
  static void run(Target target) {
    NodePorts ports = NodePorts.of(target);
    Instant start = Instant.now();
    change(target);
    double failures = auditFailures(ports);
    Path pipe = ports.node().data().resolve("audit/pending.new");
    Programs.run("mkfifo", pipe.toString());
    try {
      Stopwatch time = Stopwatch.createStarted();
      change(target);
      Checks.expectLasted(time, Duration.ofSeconds(4), Duration.ofSeconds(2), "a change");
      target.write(target.channelOf(0));
      Checks.expect(auditFailures(ports) > failures, "a failure to be counted");
    } finally {
      Io.run(
          "remove a pipe",
          () -> {
            try (var unused = new RandomAccessFile(pipe.toFile(), "rw")) {
              Files.delete(pipe);
            }
          });
    }
    target.await(
        "the lines of both changes",
        () ->
            target
                    .cluster
                    .admin()
                    .audit()
                    .changes(target.node, start)
                    .filter(
                        event ->
                            event.caller().equals(Target.nameOf(0))
                                && event.outcome().equals("changed"))
                    .count()
                == 2);
  }

  private static void change(Target target) {
    var request =
        AlterTopicRequest.newBuilder()
            .setName(target.partition.getTopic())
            .addReset("retention.ms")
            .build();
    var unused =
        target.cluster.grpc.retried(
            () -> GrpcCalls.once(target.channelOf(0), AdminGrpc.getAlterTopicMethod(), request));
  }

  private static double auditFailures(NodePorts ports) {
    return ports
        .ask(HttpConnection.get("/metrics"))
        .body()
        .lines()
        .filter(line -> line.startsWith("lockstep_audit_failures_total"))
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
        .sum();
  }
}
