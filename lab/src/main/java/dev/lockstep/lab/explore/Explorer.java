package dev.lockstep.lab.explore;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.lab.explore.cluster.PortPool;
import dev.lockstep.lab.explore.invariant.Violation;
import dev.lockstep.lab.explore.operation.Operation;
import dev.lockstep.lab.explore.schedule.Planner;
import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.lab.explore.workload.ClusterWaiter;
import dev.lockstep.lab.explore.workload.CpuShare;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.Background;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** Searches the operations in turn, on several clusters at once, since each mostly waits. */
public final class Explorer {
  private static final int SCHEDULES_PER_REPORT = 25;
  private static final Duration PAUSE = Duration.ofMillis(200);
  private static final double LEAST_SHARE_TO_START = 0.25;

  /** So many mean that the lab cannot work here. */
  private static final int MAX_INCONCLUSIVE = 20;

  /** A bug that is easy to hit fails many schedules alike. */
  private static final int MAX_FAILURES = 20;

  /**
   * How far to search.
   *
   * @param schedules it ends early once so many have run
   * @param keepGoing whether to go on after a failure
   */
  public record Search(
      long seed,
      Duration duration,
      int schedules,
      List<Operation> operations,
      int parallel,
      boolean keepGoing) {}

  /**
   * What a search, or one schedule by itself, has found.
   *
   * @param seed empty for one schedule
   */
  public record SearchResult(
      Optional<Long> seed, Duration took, Coverage coverage, List<Failure> failures) {
    /** Not if faults were to be injected, and none took effect. */
    public boolean passed() {
      return failures.isEmpty()
          && coverage.inconclusive().isEmpty()
          && (coverage.missed() == 0 || !coverage.schedules().isEmpty());
    }
  }

  private final Search search;
  private final Workspace workspace;
  private final PortPool ports;
  private final Consumer<String> progress;
  private final ClusterWaiter.Limits limits = ClusterWaiter.Limits.standard();
  private final Coverage coverage = new Coverage();
  private final Stopwatch elapsed = Stopwatch.createStarted();

  /** The next in turn comes first. One goes when all its schedules are drawn. */
  private final Deque<Operation> operations;

  private final Map<Operation, Planner> planners = new ConcurrentHashMap<>();
  private final AtomicInteger running = new AtomicInteger();

  /** The workers that have an operation out of the queue. */
  private final AtomicInteger drawing = new AtomicInteger();

  private final AtomicInteger runs = new AtomicInteger();

  public Explorer(Search search, Workspace workspace, Consumer<String> progress) {
    this.search = search;
    this.workspace = workspace;
    ports = new PortPool(workspace);
    this.progress = progress;
    var order = new ArrayList<>(new LinkedHashSet<>(search.operations()));
    Collections.shuffle(order, new Random(search.seed()));
    operations = new ConcurrentLinkedDeque<>(order);
  }

  public SearchResult explore() {

    Background.forEach(
        "explore-worker", Collections.nCopies(search.parallel(), this), Explorer::work);
    if (coverage.inconclusive().size() < MAX_INCONCLUSIVE) {
      for (ScheduleResult unclear : coverage.takeInconclusive()) {
        progress.accept("Running again, alone: " + unclear.planned());
        runAndCount(unclear.planned());
      }
    }
    List<Failure> failures = shrinkOneOfEachKind();
    return new SearchResult(Optional.of(search.seed()), elapsed.elapsed(), coverage, failures);
  }

  /** Runs just this one, once. */
  public SearchResult rerun(Schedule schedule) {
    ScheduleResult result = runAndCount(schedule);
    if (!result.failed()) {
      result.story().forEach(progress);
    }
    if (!result.ran().equals(schedule)) {
      progress.accept(
          "A step did not come up this time, so only this much has run: " + result.ran());
    }
    List<Failure> failures = Lists.transform(coverage.failed(), same -> new Failure(same, same));
    return new SearchResult(Optional.empty(), elapsed.elapsed(), coverage, failures);
  }

  private void work() {
    while (awaitRoom()) {
      drawing.incrementAndGet();
      Optional<Operation> next = Optional.ofNullable(operations.poll());
      Optional<Schedule> schedule;
      try {
        schedule = next.flatMap(this::draw);
      } finally {
        drawing.decrementAndGet();
      }
      if (schedule.isPresent()) {
        ScheduleResult result = runAndCount(schedule.get());
        requireNonNull(planners.get(result.ran().operation())).learn(result.ran(), result.steps());
      } else if (drawing.get() == 0 && operations.isEmpty()) {
        return;
      }
    }
  }

  /** The operation is out of the queue meanwhile, which is long if its steps are not known yet. */
  private Optional<Schedule> draw(Operation operation) {
    if (!planners.containsKey(operation)) {
      ScheduleResult clean = runAndCount(Schedule.clean(operation));
      if (clean.failed()) {
        return Optional.empty();
      } else if (clean.blocker().isPresent()) {
        operations.add(operation);
        return Optional.empty();
      }
      planners.put(operation, new Planner(operation, clean.steps(), search.seed()));
      progress.accept("A clean run of %s has %s steps".formatted(operation, clean.steps().size()));
    }
    Optional<Schedule> schedule = requireNonNull(planners.get(operation)).next();
    schedule.ifPresent(any -> operations.add(operation));
    return schedule;
  }

  /**
   * One worker at a time looks for room. On an overloaded machine, one more cluster would only make
   * all of them lose their leaders. Returns false once the search is over.
   */
  private synchronized boolean awaitRoom() {
    do {
      Uninterruptibles.sleepUninterruptibly(PAUSE);
      if (isOver()) {
        return false;
      }
    } while (running.get() > 0 && !hasRoom());
    return true;
  }

  private boolean hasRoom() {
    return coverage.schedules().size() + running.get() < search.schedules()
        && limits.slowWaits().get() == 0
        && CpuShare.measureShare() >= LEAST_SHARE_TO_START;
  }

  private boolean isOver() {
    workspace.checkOpen();
    int schedules = coverage.schedules().size();
    return (elapsed.elapsed().compareTo(search.duration()) > 0 && schedules > 0)
        || schedules >= search.schedules()
        || coverage.failed().size() >= (search.keepGoing() ? MAX_FAILURES : 1)
        || coverage.inconclusive().size() >= MAX_INCONCLUSIVE;
  }

  private ScheduleResult runAndCount(Schedule schedule) {
    ScheduleResult result = run(schedule);
    workspace.checkOpen();
    coverage.add(result);
    if (result.failed()) {
      progress.accept(
          "FAILED %s: %s"
              .formatted(Lists.transform(result.violations(), Violation::name), result.ran()));
    } else if (result.blocker().isPresent()) {
      progress.accept("Inconclusive: %s. %s".formatted(schedule, result.blocker().get()));
    }
    if (runs.incrementAndGet() % SCHEDULES_PER_REPORT == 0) {
      progress.accept(coverage.schedules().size() + " schedules");
    }
    return result;
  }

  private ScheduleResult run(Schedule schedule) {
    running.incrementAndGet();
    try {
      return new ScheduleRun(schedule, workspace, ports, limits).run();
    } finally {
      running.decrementAndGet();
    }
  }

  private List<Failure> shrinkOneOfEachKind() {
    var shrinker = new Shrinker(this::run);
    var failures = new ArrayList<Failure>();
    for (ScheduleResult found : coverage.failed()) {
      if (failures.stream().anyMatch(earlier -> earlier.found().failsLike(found))) {
        failures.add(new Failure(found, found));
      } else {
        progress.accept("Shrinking " + found.ran());
        failures.add(shrinker.shrink(found));
      }
    }
    return failures;
  }
}
