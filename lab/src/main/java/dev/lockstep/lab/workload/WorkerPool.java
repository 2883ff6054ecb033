package dev.lockstep.lab.workload;

import com.google.common.base.Joiner;
import com.google.common.base.Throwables;
import com.google.common.collect.Iterables;
import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.lab.history.HistoryEvent.Crash;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.errors.RetriableException;

/** Threads that each repeat a step until they are stopped. */
public final class WorkerPool implements AutoCloseable {
  private final ScheduledExecutorService threads;
  private final List<Future<?>> jobs = new ArrayList<>();

  /** A step may block, so there must be a thread for each job. */
  public WorkerPool(int size) {
    threads = Executors.newScheduledThreadPool(size);
  }

  /** A cluster that cannot be reached just now is what the run is about, and no error. */
  public void repeat(Duration pause, Runnable step) {
    Runnable tolerant =
        () -> {
          try {
            step.run();
          } catch (LockstepException e) {
            // A replica that is read by name may have moved away, or be damaged on purpose.
            if (!e.isRetriable()
                && e.reason() != Reason.UNKNOWN_REPLICA
                && e.reason() != Reason.DAMAGED_DATA) {
              throw e;
            }
          } catch (RetriableException unreachable) {
            // Kafka's clients say so by this class.
          }
        };
    jobs.add(threads.scheduleWithFixedDelay(tolerant, 0, pause.toMillis(), TimeUnit.MILLISECONDS));
  }

  /** Lets each finish its step. What has ended a job early goes into the history. */
  public void stop(Recorder recorder) {
    threads.shutdown();
    Waiting.until("the clients to stop", threads::isTerminated);
    for (Future<?> job : jobs) {
      try {
        if (!job.isCancelled()) {
          Futures.getDone(job);
        }
      } catch (ExecutionException e) {
        recorder.add(
            new Crash(
                "A client failed: "
                    + Joiner.on(", because of ")
                        .join(Iterables.skip(Throwables.getCausalChain(e), 1))));
      }
    }
  }

  /** Waits briefly for the steps in hand, since Kafka's consumer cannot be closed during a poll. */
  @Override
  public void close() {
    threads.shutdownNow();
    var unused = Uninterruptibles.awaitTerminationUninterruptibly(threads, Duration.ofSeconds(2));
  }
}
