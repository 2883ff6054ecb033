package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Maps;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Labels;
import dev.lockstep.server.runtime.concurrent.Futures;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Takes the limits that share a cluster through one death and restart of a node. */
public final class LimitRun {
  /**
   * How one limit has fared.
   *
   * @param failure empty if it holds
   */
  public record Result(String name, String value, String failure, double seconds) {
    public boolean holds() {
      return failure.isEmpty();
    }
  }

  private final Map<DocumentedLimit, Limit> limits;
  private final Consumer<String> progress;
  private final Map<DocumentedLimit, Stopwatch> times = new ConcurrentHashMap<>();
  private final Map<DocumentedLimit, String> failures = new ConcurrentHashMap<>();

  LimitRun(Map<DocumentedLimit, Limit> limits, Consumer<String> progress) {
    this.limits = limits;
    this.progress = progress;
  }

  /**
   * Starts each cluster that they need, one after another. One that does not start fails only its
   * own limits.
   *
   * @param earlierLauncher that of release 0.1.0, if a limit needs it
   */
  public static List<Result> of(
      Set<DocumentedLimit> chosen,
      Workspace workspace,
      Optional<Path> earlierLauncher,
      Consumer<String> progress) {
    var results = new ArrayList<Result>();
    for (LimitCluster.Kind kind : LimitCluster.Kind.values()) {
      List<DocumentedLimit> sharing =
          chosen.stream().filter(limit -> limit.cluster == kind).sorted().toList();
      if (!sharing.isEmpty()) {
        progress.accept("Starting the cluster " + Labels.of(kind));
        results.addAll(
            of(
                sharing,
                () -> new LimitCluster(workspace, kind, earlierLauncher, progress),
                progress));
        workspace.checkOpen();
      }
    }
    return results;
  }

  private static List<Result> of(
      List<DocumentedLimit> sharing, Supplier<LimitCluster> start, Consumer<String> progress) {
    try (LimitCluster cluster = start.get()) {
      cluster.awaitHealthy();
      var run = new LimitRun(Maps.toMap(sharing, limit -> limit.on(cluster)), progress);
      return run.run(cluster::kill, cluster::restart);
    } catch (RuntimeException e) {
      String failure = describe("The cluster", e);
      progress.accept(failure);
      return sharing.stream()
          .map(limit -> new Result(limit.toString(), limit.value(), failure, 0))
          .toList();
    }
  }

  List<Result> run(Runnable kill, Runnable restart) {
    try {
      step("Reaching it", Limit::reach);
      step("Exceeding it", Limit::exceed);
      step("Writing", limit -> limit.write(1));
      fault("Killing a node", kill);
      step("Writing with a node dead", limit -> limit.write(Limit.ROUNDS));
      fault("Restarting the node", restart);
      step("Exceeding it after the restart", Limit::exceed);
      step("Reading back", Limit::verify);
    } finally {
      limits.forEach(
          (documented, limit) ->
              failureOf("Closing", limit::close)
                  .ifPresent(why -> failures.putIfAbsent(documented, why)));
    }
    return limits.keySet().stream()
        .map(
            limit ->
                new Result(
                    limit.toString(),
                    limit.value(),
                    failures.getOrDefault(limit, ""),
                    secondsOf(timeOf(limit))))
        .toList();
  }

  /** A limit that has failed takes no further step. Timeouts take theirs all at once. */
  private void step(String name, Consumer<Limit> action) {
    List<DocumentedLimit> holding =
        limits.keySet().stream().filter(limit -> !failures.containsKey(limit)).toList();
    Consumer<DocumentedLimit> take =
        documented -> {
          Limit limit = Objects.requireNonNull(limits.get(documented));
          Stopwatch time = timeOf(documented).start();
          Optional<String> failure = failureOf(name, () -> action.accept(limit));
          time.stop();
          failure.ifPresent(why -> failures.put(documented, why));
          progress.accept(documented + ": " + failure.orElse(name + " done"));
        };
    if (holding.stream().allMatch(DocumentedLimit::isTimeout)) {
      Background.forEach("limit", holding, take);
    } else {
      holding.forEach(take);
    }
  }

  private void fault(String name, Runnable action) {
    progress.accept(name);
    failureOf(name, action)
        .ifPresent(why -> limits.keySet().forEach(limit -> failures.putIfAbsent(limit, why)));
  }

  private static Optional<String> failureOf(String step, Runnable action) {
    try {
      action.run();
      return Optional.empty();
    } catch (RuntimeException e) {
      return Optional.of(describe(step, e));
    }
  }

  private static String describe(String step, RuntimeException failure) {
    Throwable cause = Futures.cause(failure);
    return step + " failed. " + (cause instanceof LabException ? cause.getMessage() : cause);
  }

  private Stopwatch timeOf(DocumentedLimit limit) {
    return times.computeIfAbsent(limit, absent -> Stopwatch.createUnstarted());
  }

  private static double secondsOf(Stopwatch time) {
    return time.elapsed().toMillis() / 1000.0;
  }
}
