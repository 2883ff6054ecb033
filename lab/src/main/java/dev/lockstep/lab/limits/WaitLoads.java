package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.SetQuotaRequest;
import dev.lockstep.api.v1.Traffic;
import dev.lockstep.lab.host.Programs;
import dev.lockstep.lab.support.Io;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.function.BooleanSupplier;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractResponse;

/** How long a node holds a call, for its caller's quota or for the audit log's disk. */
final class WaitLoads {
  private static final int SLOWED = 30;
  private static final int BYTES_PER_SECOND = 10_000;

  /** A second is saved up, and the rest is more than a call would wait. */
  private static final int DEBT_BYTES = 8 * BYTES_PER_SECOND;

  private WaitLoads() {}

  static void quota(Target target) {
    target.cluster.grpc.call(
        AccessGrpc.getSetQuotaMethod(),
        SetQuotaRequest.newBuilder()
            .setCaller(Target.nameOf(SLOWED))
            .setTraffic(Traffic.TRAFFIC_PRODUCE)
            .setBytesPerSecond(BYTES_PER_SECOND)
            .build());
    expectLongestWait(
        target,
        () -> {
          String refusal = target.refusalOfWrite(target.channelOf(SLOWED));
          Checks.expect(refusal.isEmpty() || refusal.contains("over its quota"), "no " + refusal);
          return refusal.isEmpty();
        });
    expectLongestWait(target, () -> writesOnNewConnection(target));
  }

  /** Writes are refused until the debt is down to 5 s, and the next one waits for that long. */
  private static void expectLongestWait(Target target, BooleanSupplier writes) {
    var unused =
        GrpcCalls.once(
            target.channelOf(SLOWED),
            LogGrpc.getProduceMethod(),
            Topics.writeTo(target.partition).addRecords(Sizes.recordWith(DEBT_BYTES)).build());
    Checks.expect(!writes.getAsBoolean(), "a write to be refused");
    target.write(target.channelOf(0));
    Stopwatch time = Stopwatch.createUnstarted();
    target.await(
        "a write to pass",
        () -> {
          time.reset().start();
          return writes.getAsBoolean();
        });
    expectMillisBetween(4500, 6000, time);
  }

  private static boolean writesOnNewConnection(Target target) {
    try (KafkaConnection connection = target.newKafkaConnection(SLOWED)) {
      AbstractResponse answer =
          connection
              .exchangeUnlessClosed(KafkaWrites.smallWriteTo(target.partition), KafkaWrites.VERSION)
              .orElseThrow();
      if (!answer.errorCounts().containsKey(Errors.NONE)) {
        Checks.expect(answer.throttleTimeMs() > 0, "the time to wait, but got " + answer);
        return false;
      }
      target.noteAcknowledged(KafkaWrites.offsetIn(answer));
      return true;
    }
  }

  /**
   * The log hangs on opening a pipe that nobody reads. A change waits before and after its work.
   */
  static void auditDisk(Target target) {
    NodePorts ports = NodePorts.of(target);
    Instant start = Instant.now();
    change(target);
    double failures = auditFailures(ports);
    Path pipe = ports.node().data().resolve("audit/pending.new");
    Programs.run("mkfifo", pipe.toString());
    try {
      Stopwatch time = Stopwatch.createStarted();
      change(target);
      expectMillisBetween(4000, 6000, time);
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

  private static void expectMillisBetween(int least, int most, Stopwatch time) {
    long waited = time.elapsed().toMillis();
    Checks.expect(
        waited >= least && waited < most,
        "a wait of %s to %s ms, not of %s".formatted(least, most, waited));
  }
}
