package dev.lockstep.lab.explore;

import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.server.flow.Threads;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Leaves parts out of a failing schedule for as long as it still fails in the same way. */
record Shrinker(Function<Schedule, Result> runner) {
  /** The steps fix when the faults come, but not the rest of the timing. */
  private static final int ATTEMPTS = 3;

  Failure shrink(Result found) {
    Result simplest = found;
    for (Optional<Result> next = simpler(found); next.isPresent(); next = simpler(simplest)) {
      simplest = next.get();
    }
    return new Failure(found, simplest);
  }

  /** The attempts of all candidates run side by side. */
  private Optional<Result> simpler(Result failing) {
    List<CompletableFuture<Result>> attempts =
        failing.ran().simplifications().stream()
            .flatMap(candidate -> Collections.nCopies(ATTEMPTS, candidate).stream())
            .map(
                candidate ->
                    CompletableFuture.supplyAsync(
                        () -> runner.apply(candidate),
                        task -> Threads.start("explore-shrink", task)))
            .toList();
    return attempts.stream().map(CompletableFuture::join).toList().stream()
        .filter(failing::failsLike)
        .findFirst();
  }
}
