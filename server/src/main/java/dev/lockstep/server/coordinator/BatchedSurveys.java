package dev.lockstep.server.coordinator;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Comparators;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.runtime.concurrent.Futures;
import java.time.Duration;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/** Answers many callers with one survey, so that the cost does not grow with their number. */
final class BatchedSurveys {
  /** The pause after a survey is so many times what the last one took, to bound their share. */
  private static final int PAUSE_FACTOR = 3;

  private static final Duration MAX_PAUSE = Duration.ofMillis(250);

  private final ConsumerLag lags;
  private final Executor pool;

  /** By id. A survey is of a range, so only the first and the last count. */
  private final TreeMap<Long, Partition> wanted = new TreeMap<>();

  private CompletableFuture<ClusterReport> next = new CompletableFuture<>();
  private volatile Duration pause = Duration.ZERO;
  private long notBeforeNanos = System.nanoTime();

  BatchedSurveys(ConsumerLag lags, Executor pool) {
    this.lags = lags;
    this.pool = pool;
  }

  /** Of a survey that begins after this call. There must be at least one partition. */
  synchronized CompletableFuture<ClusterReport> next(List<Partition> partitions) {
    if (wanted.isEmpty()) {
      CompletableFuture.delayedExecutor(
              notBeforeNanos - System.nanoTime(), TimeUnit.NANOSECONDS, pool)
          .execute(this::begin);
    }
    partitions.forEach(partition -> wanted.put(partition.id(), partition));
    return next;
  }

  private void begin() {
    List<Partition> ends;
    CompletableFuture<ClusterReport> answer;
    synchronized (this) {
      ends = List.of(wanted.firstEntry().getValue(), wanted.lastEntry().getValue());
      notBeforeNanos = System.nanoTime() + pause.toNanos();
      wanted.clear();
      answer = next;
      next = new CompletableFuture<>();
    }
    Stopwatch taken = Stopwatch.createStarted();
    Futures.onDone(
        Futures.attempt(() -> lags.survey(ends)).thenAccept(answer::complete),
        (done, failure) -> {
          pause = Comparators.min(taken.elapsed().multipliedBy(PAUSE_FACTOR), MAX_PAUSE);
          answer.complete(ClusterReport.EMPTY);
        });
  }
}
