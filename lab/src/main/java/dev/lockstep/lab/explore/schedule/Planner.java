package dev.lockstep.lab.explore.schedule;

import com.google.common.collect.Sets;
import com.google.common.hash.Hashing;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.operation.Operation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * Draws one operation's schedules. It goes through the steps again and again, each time with a
 * fault that the step has not had, and first with those that interrupt it. Safe for many threads.
 */
public final class Planner {
  private static final int DRAWS_PER_PAIR = 3;

  /** A second fault aims at what the first has set off, which comes soon after it. */
  private static final int STEPS_AFTER_FIRST = 60;

  private record Single(Schedule schedule, List<Step> aftermath) {}

  private final Operation operation;
  private final long seed;
  private final Random random;

  private final Deque<Schedule.Injection> singles = new ArrayDeque<>();
  private Optional<Single> latest = Optional.empty();
  private int draws;

  /** Takes the steps of a clean run. */
  public Planner(Operation operation, List<Step> steps, long seed) {
    this.operation = operation;
    this.seed = seed;
    random = new Random(rank(""));

    var byStep = new ArrayList<Queue<Schedule.Injection>>();
    steps.stream()
        .sorted(Comparator.comparingLong(step -> rank(step.name())))
        .forEach(step -> byStep.add(injectionsAt(step)));
    while (!byStep.isEmpty()) {
      byStep.removeIf(Queue::isEmpty);
      byStep.forEach(injections -> singles.add(injections.remove()));
    }
  }

  /** Empty once every step has had every fault. */
  public synchronized Optional<Schedule> next() {
    if (singles.isEmpty()) {
      return Optional.empty();
    }
    Schedule schedule =
        latest
            .filter(any -> draws % DRAWS_PER_PAIR == DRAWS_PER_PAIR - 1)
            .map(this::withSecondFault)
            .orElseGet(() -> Schedule.clean(operation).then(singles.remove()));
    draws++;
    return Optional.of(schedule.withSide(drawSide()));
  }

  /** The steps that followed a lone fault are where a second one can aim. */
  public synchronized void learn(Schedule ran, List<Step> aftermath) {
    if (ran.injections().size() == 1 && !aftermath.isEmpty()) {
      latest = Optional.of(new Single(ran, aftermath));
    }
  }

  private Schedule withSecondFault(Single first) {
    List<Step> steps = first.aftermath();
    Step step = steps.get(random.nextInt(Math.min(STEPS_AFTER_FIRST, steps.size())));
    List<Fault> faults =
        Fault.among(step.running()).stream().filter(fault -> fault.interrupts(step)).toList();
    Fault second = faults.get(random.nextInt(faults.size()));
    return first.schedule().then(new Schedule.Injection(second, step.name()));
  }

  /** Half of the schedules have none. A split has one name: that of the side without the spare. */
  private List<String> drawSide() {
    List<Set<String>> sides = List.copyOf(Sets.powerSet(new TreeSet<>(InProcessCluster.SEEDS)));
    // Neither none of the seeds nor all of them.
    Set<String> side = sides.get(1 + random.nextInt(sides.size() - 2));
    return random.nextBoolean() ? List.copyOf(side) : List.of();
  }

  private Queue<Schedule.Injection> injectionsAt(Step step) {
    List<Fault> faults =
        operation.isCancelled() ? List.of(Fault.CANCEL) : Fault.among(step.running());
    return faults.stream()
        .sorted(
            Comparator.comparing((Fault fault) -> !fault.interrupts(step))
                .thenComparingLong(fault -> rank(fault + step.name())))
        .map(fault -> new Schedule.Injection(fault, step.name()))
        .collect(Collectors.toCollection(ArrayDeque::new));
  }

  /** A place in the seed's order, which is the same whatever other steps a clean run has shown. */
  private long rank(String name) {
    return Hashing.murmur3_128()
        .newHasher()
        .putLong(seed)
        .putUnencodedChars(operation + name)
        .hash()
        .asLong();
  }
}
