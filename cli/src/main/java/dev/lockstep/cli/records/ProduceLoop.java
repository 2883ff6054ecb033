package dev.lockstep.cli.records;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.cli.format.BadLineException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.ProducerRecord;
import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Sends an input until its end or the first failure, and then waits for what is in flight.
 *
 * <p>One thread reads and sends, and may be stuck on a silent stdin for ever. The caller's thread
 * runs the reports that come of it, so it alone touches the summary and stdout, and a slow reader
 * of stdout never blocks the client's threads.
 */
final class ProduceLoop {
  /** Bounds the queue of reports. */
  private static final int MAX_UNREPORTED_RECORDS = 100_000;

  private final Function<ProducerRecord, CompletableFuture<Acknowledgement>> producer;
  private final @Nullable Integer partition;
  private final ProduceSummary summary;
  private final Semaphore room = new Semaphore(MAX_UNREPORTED_RECORDS);
  private final BlockingQueue<Runnable> reports = new LinkedBlockingQueue<>();
  private final AckOutput acks;

  // Guarded by this.
  private boolean stopped;
  private long lastLineSent;
  private long unreported;

  ProduceLoop(
      Function<ProducerRecord, CompletableFuture<Acknowledgement>> producer,
      @Nullable Integer partition,
      ProduceSummary summary,
      AckOutput acks) {
    this.producer = producer;
    this.partition = partition;
    this.summary = summary;
    this.acks = acks;
  }

  void run(RecordInput input) {
    var sender = new Thread(() -> sendAll(input), "produce-input");
    sender.setDaemon(true);
    sender.start();
    while (!isFinished()) {
      if (reports.isEmpty()) {
        acks.flush();
      }
      if (acks.isBroken()) {
        stopEarly(() -> {});
      }
      Uninterruptibles.takeUninterruptibly(reports).run();
    }
    acks.flush();
  }

  /** Sends no more. Any thread may call this. */
  void abandon(String why) {
    stopEarly(() -> summary.problem(why));
  }

  private void sendAll(RecordInput input) {
    try {
      for (ProducerRecord record = input.next(); record != null; record = input.next()) {
        room.acquireUninterruptibly();
        if (!admit(input.lineNumber())) {
          return;
        }
        send(input.lineNumber(), partition == null ? record : record.withPartition(partition));
      }
      stop(() -> {});
    } catch (BadLineException e) {
      refuse(input.lineNumber(), String.valueOf(e.getMessage()));
    } catch (IOException e) {
      abandon("Cannot read the input: " + e.getMessage() + ".");
    } catch (RuntimeException e) {
      abandon("Unexpected " + e + ".");
    }
  }

  private void send(long line, ProducerRecord record) {
    try {
      var unused =
          producer.apply(record).whenComplete((ack, failure) -> settle(line, ack, unwrap(failure)));
    } catch (RuntimeException refused) {
      settle(line, null, refused);
    }
  }

  /** A dependent stage wraps the failure, whose outcome must not be lost. */
  private static @Nullable Throwable unwrap(@Nullable Throwable failure) {
    return failure instanceof CompletionException ? failure.getCause() : failure;
  }

  private void settle(long line, @Nullable Acknowledgement ack, @Nullable Throwable failure) {
    if (failure != null) {
      stopEarly(() -> {});
    }
    reports.add(
        () -> {
          if (ack != null) {
            summary.acknowledged();
            acks.write(line, ack);
          } else if (failure instanceof WriteException write
              && write.outcome() == Outcome.UNKNOWN) {
            summary.unknown(line, write.getMessage());
          } else if (failure != null) {
            summary.failed(line, String.valueOf(failure.getMessage()));
          }
          room.release();
          reported();
        });
  }

  private synchronized boolean admit(long line) {
    if (!stopped) {
      lastLineSent = line;
      unreported++;
    }
    return !stopped;
  }

  private synchronized void refuse(long line, String why) {
    if (!stopped) {
      lastLineSent = line;
      stopEarly(() -> summary.failed(line, why));
    }
  }

  private synchronized void stopEarly(Runnable report) {
    long last = lastLineSent;
    stop(
        () -> {
          report.run();
          summary.stoppedAfter(last);
        });
  }

  private synchronized void stop(Runnable report) {
    if (!stopped) {
      stopped = true;
      reports.add(report);
    }
  }

  private synchronized void reported() {
    unreported--;
  }

  private synchronized boolean isFinished() {
    return stopped && unreported == 0 && reports.isEmpty();
  }
}
