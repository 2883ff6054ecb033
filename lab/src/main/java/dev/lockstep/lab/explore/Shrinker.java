package dev.lockstep.lab.explore;

import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.server.runtime.concurrent.Threads;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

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

  private Optional<Result> simpler(Result failing) {
    for (Schedule candidate : failing.ran().simplifications()) {
      Optional<Result> alike = attempts(candidate).stream().filter(failing::failsLike).findFirst();
      if (alike.isPresent()) {
        return alike;
      }
    }
    return Optional.empty();
  }

  /** Side by side. */
  private List<Result> attempts(Schedule candidate) {
    List<CompletableFuture<Result>> running =
        Stream.generate(
                () ->
                    CompletableFuture.supplyAsync(
                        () -> runner.apply(candidate),
                        task -> Threads.start("explore-shrink", task)))
            .limit(ATTEMPTS)
            .toList();
    return running.stream().map(CompletableFuture::join).toList();
  }
}
