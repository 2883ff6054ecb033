package dev.lockstep.lab.limits;

import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.host.Capability;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.limits.LimitCluster.Kind;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Labels;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** How one kind of cluster differs from three nodes of this build with default settings. */
record ClusterSetup(Kind kind) {

  Testbed newTestbed(Workspace workspace) {
    Set<Capability> needed =
        Set.of(Kind.SHIFTED_CLOCKS, Kind.LEAST_AUDIT, Kind.SECURED_CLOCKS).contains(kind)
            ? Set.of(Capability.CLOCKS)
            : Set.of();
    for (Capability capability : needed) {
      Optional<String> blocker = capability.blocker(workspace);
      if (blocker.isPresent()) {
        throw new LabException(blocker.get());
      }
    }
    return new Testbed(workspace, Labels.of(kind), needed);
  }

  LockstepCluster start(Testbed testbed, Optional<Path> earlierLauncher) {
    if (kind == Kind.UPGRADING) {
      return LockstepCluster.ofAnyRelease(
          testbed,
          settings(),
          node ->
              node.equals(LimitCluster.SURVIVOR)
                  ? earlierLauncher.orElseThrow()
                  : LockstepCluster.LAUNCHER);
    } else if (kind == Kind.FULL_SPEED) {
      return LockstepCluster.atFullSpeed(testbed);
    } else if (Set.of(Kind.SECURED, Kind.SECURED_CLOCKS, Kind.LEAST_MEMORY).contains(kind)) {
      return LockstepCluster.secured(testbed, settings());
    } else if (kind == Kind.DOWNLOADED_KEYS) {
      return LockstepCluster.secured(
          testbed, JwtIssuer.settingsFor(testbed.newAddress("provider")));
    }
    boolean withKafka = kind != Kind.GRPC_ONLY;
    LockstepCluster cluster = LockstepCluster.forFaults(testbed, settings(), spares(), withKafka);
    spares().forEach(name -> testbed.process(name).start());
    return cluster;
  }

  /** The nodes beyond the seeds. */
  List<String> spares() {
    return switch (kind) {
      case SEVEN_NODES -> List.of("n4", "n5", "n6", NodeNameLimit.NAME);
      case LEAST_TIMEOUTS -> List.of("n4");
      default -> List.of();
    };
  }

  private Map<String, String> settings() {
    return switch (kind) {
      // Its loads freeze nodes so that requests pile up, which a failover or a timeout would undo.
      case TUNED ->
          Map.of(
              "failure-timeout",
              "5s",
              "request-timeout",
              "20s",
              "caller-rate",
              "" + CallLoads.RATE);
      // Once a frozen peer counts as down, nothing more is sent to it.
      case SILENT_PEER -> Map.of("failure-timeout", "30s", "request-timeout", "30s");
      case SLOW_FAILOVER -> Map.of("failure-timeout", "45s", "request-timeout", "45s");
      case LEAST_SETTINGS ->
          Map.of(
              "memory-budget",
              "16MiB",
              "storage-memory",
              "16MiB",
              "snapshot-interval",
              "64KiB",
              "raft-log-retention",
              "64KiB",
              "digest-interval",
              "500ms",
              "scrub-interval",
              "500ms",
              "scrub-rate",
              "64KiB",
              "catch-up-rate",
              "256KiB");
      case LEAST_TIMEOUTS -> LeastTimeouts.SETTINGS;
      case LEAST_MEMORY -> ChartMemoryLimit.SETTINGS;
      case LEAST_AUDIT -> Map.of("audit-size", "" + AuditRetentionLimit.SIZE);
      case LARGEST_AUDIT -> Map.of("audit-size", "" + AuditSizeLimit.BEYOND_ANY_DISK);
      case SECURED -> JwtIssuer.SETTINGS;
      default -> Map.of();
    };
  }
}
