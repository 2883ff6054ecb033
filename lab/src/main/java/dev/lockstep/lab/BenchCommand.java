package dev.lockstep.lab;

import com.google.common.collect.Comparators;
import dev.lockstep.lab.bench.Bench;
import dev.lockstep.lab.bench.BenchPlan;
import dev.lockstep.lab.bench.BenchResults;
import dev.lockstep.lab.bench.BenchSystem;
import dev.lockstep.lab.bench.Workload;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.driver.kafka.KafkaCluster;
import dev.lockstep.lab.driver.kafka.KafkaSettings;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.driver.lockstep.LockstepKafkaCluster;
import dev.lockstep.lab.host.DiskSpeed;
import dev.lockstep.lab.host.Hardware;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.report.BenchReport;
import dev.lockstep.lab.support.LabException;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "bench",
    description = {
      "Starts Lockstep and Kafka on loopback, drives both with the same records, and writes report.html and results.json.",
      "Everything takes over an hour. Run nothing else meanwhile."
    },
    footer = {
      "  lockstep lab bench",
      "  lockstep lab bench --workload bulk-12 --duration 10s --warm-up 20s",
      "  lockstep lab bench --servers host1:9401,host2:9401"
    })
final class BenchCommand extends LabCommand {
  /** Room for measuring the disk, and for what the nodes keep beside a run's records. */
  private static final long SPARE_BYTES = 8L << 30;

  @Option(
      names = "--workload",
      paramLabel = "NAME",
      description = "One from `lab list`; repeatable. Default: all.")
  List<Workload> workloads = new ArrayList<>();

  @Option(
      names = "--system",
      paramLabel = "NAME",
      description =
          "lockstep, lockstep-tls, lockstep-kafka, kafka-fsync or kafka; repeatable. Default: all but lockstep-tls.")
  List<BenchSystem> systems = new ArrayList<>();

  @Option(
      names = "--runs",
      paramLabel = "N",
      description = "Runs of each workload on each system. Default: 3.")
  int runs = 3;

  @Option(
      names = "--duration",
      paramLabel = "TIME",
      description = "Of a bulk run; the others take a share. Default: 30s.")
  Duration duration = Duration.ofSeconds(30);

  @Option(
      names = "--warm-up",
      paramLabel = "TIME",
      description = "For each cluster. Default: 100s.")
  Duration warmUp = Duration.ofSeconds(100);

  @Option(
      names = "--brief",
      description =
          "Run lockstep-kafka only where it has a target, and anything but the loads on one Kafka.")
  boolean brief;

  @Option(
      names = "--servers",
      paramLabel = "HOST:PORT,...",
      description = "Measure this Lockstep cluster alone, in topics that are deleted afterwards.")
  @Nullable String servers;

  @Override
  int run(Workspace workspace) throws IOException {
    BenchPlan plan = plan();
    var results = new BenchResults();
    Map<String, String> hardware = Hardware.describe(workspace.root());
    long maxBytes =
        servers != null ? Long.MAX_VALUE : checkDisk(workspace, plan, hardware, results);
    var report = new BenchReport(results, conditions(plan, hardware));
    try {
      new Bench(
              plan,
              system -> launch(system, workspace),
              maxBytes,
              this::progress,
              workspace::checkOpen,
              results)
          .run();
    } catch (RuntimeException e) {
      report.facts().put("Incomplete", Map.of("The run failed", String.valueOf(e.getMessage())));
      report.writeTo(out);
      throw e;
    }
    publish(report);
    return results.hasFailures() ? 1 : 0;
  }

  @Override
  void checkOptions() {
    require(runs >= 1, "--runs must be at least 1.");
    require(duration.toSeconds() >= 1, "--duration must be at least 1s.");
    require(!warmUp.isNegative(), "--warm-up cannot be negative.");
    require(
        possibleWorkloads().containsAll(workloads) && possibleSystems().containsAll(systems),
        "With --servers the system is lockstep, and the workloads are "
            + possibleWorkloads()
            + ".");
  }

  private List<Workload> possibleWorkloads() {
    return servers != null ? BenchPlan.needingOnlyClients() : List.of(Workload.values());
  }

  private List<BenchSystem> possibleSystems() {
    return servers != null ? List.of(BenchSystem.LOCKSTEP) : List.of(BenchSystem.values());
  }

  private BenchPlan plan() {
    List<BenchSystem> measured =
        possibleSystems().stream()
            .filter(c -> systems.isEmpty() ? c != BenchSystem.LOCKSTEP_TLS : systems.contains(c))
            .toList();
    Set<Workload> chosen = Set.copyOf(workloads.isEmpty() ? possibleWorkloads() : workloads);
    return new BenchPlan(chosen, measured, runs, duration, warmUp, brief);
  }

  /** Measures the disk, refuses one too full for the plan, and returns the most a run may write. */
  private long checkDisk(
      Workspace workspace, BenchPlan plan, Map<String, String> hardware, BenchResults results)
      throws IOException {
    long free = Files.getFileStore(workspace.root()).getUsableSpace();
    long needed = SPARE_BYTES + Topic.REPLICAS * plan.expectedBytes();
    if (free < needed) {
      throw new LabException(
          "The benchmark needs %.0f GB, but %s has %.1f GB free. Free some, give another --data, or shorten --duration."
              .formatted(needed / 1e9, workspace.root().getParent(), free / 1e9));
    }
    Duration probe = Comparators.min(duration.dividedBy(10), Duration.ofSeconds(2));
    DiskSpeed disk = DiskSpeed.measure(workspace, probe);
    double speed = disk.megabytesPerSecond();
    results.setDiskLimit(speed / Topic.REPLICAS);
    hardware.put(
        "Disk",
        "%.0f MB/s with three synced writers, so at most %.0f MB/s of records; %.2f ms to append and sync 4 KiB"
            .formatted(speed, speed / Topic.REPLICAS, disk.syncMillis()));
    return (free - SPARE_BYTES) / Topic.REPLICAS;
  }

  private Cluster launch(BenchSystem system, Workspace workspace) {
    if (servers != null) {
      return LockstepCluster.at(servers);
    }
    return switch (system) {
      case LOCKSTEP, LOCKSTEP_TLS ->
          LockstepCluster.forBenchmark(workspace, system == BenchSystem.LOCKSTEP_TLS);
      case LOCKSTEP_KAFKA -> new LockstepKafkaCluster(workspace);
      case KAFKA_FSYNC, KAFKA -> new KafkaCluster(workspace);
    };
  }

  private Map<String, Map<String, String>> conditions(
      BenchPlan plan, Map<String, String> hardware) {
    var run = new LinkedHashMap<String, String>();
    run.put("Date", LocalDate.now(ZoneOffset.UTC).toString());
    run.put(
        "Cluster",
        servers != null ? servers : "On this machine, sharing its cores and disk with the clients");
    run.put("Runs", runs + " of each, the systems taking turns");
    run.put(
        "Length",
        duration.toSeconds() + " s for a bulk run, after " + warmUp.toSeconds() + " s of warm-up");
    var conditions = new LinkedHashMap<String, Map<String, String>>();
    conditions.put("Run", run);
    conditions.put(servers != null ? "The client's hardware" : "Hardware", hardware);
    Map<String, String> lockstep = LockstepCluster.settings();
    if (servers != null) {
      lockstep.remove("Nodes");
    }
    conditions.put("Lockstep", lockstep);
    if (plan.systems().contains(BenchSystem.LOCKSTEP_KAFKA)) {
      conditions.put(
          "Kafka's client " + KafkaSettings.version() + ", for lockstep-kafka",
          KafkaSettings.describeClients());
    }
    if (plan.systems().stream().anyMatch(BenchSystem::isKafka)) {
      conditions.put("Kafka " + KafkaSettings.version(), KafkaSettings.describe());
    }
    return conditions;
  }
}
