package dev.lockstep.server.security.audit;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.lockstep.api.v1.ReadAuditLogRequest;
import dev.lockstep.api.v1.ReadAuditLogResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/**
 * A node's audit log. Changes have files of their own, which refusals cannot reach, and a caller
 * that would fill those is refused further changes instead. Every line goes to the node's log too.
 */
public final class AuditLog implements AutoCloseable {
  /** Changes are kept for 30 days. The rest is for today, and for the file that is being begun. */
  private static final int DAILY_SHARES = 34;

  /**
   * Who makes a change.
   *
   * @param exempt whether it is never refused for the size of the log
   * @param threads on which its change is begun and answered
   */
  public record Author(String caller, Source source, boolean exempt, Executor threads) {}

  private final InstantSource clock;
  private final AuditFiles changes;
  private final AuditFiles access;
  private final AuditWriter writer;
  private final EventRecorder events;
  private final ChangeRecorder recorder;
  private final PeriodicTask loop =
      new PeriodicTask("audit-log", Duration.ofSeconds(1), () -> flush(/* closing= */ false));

  /**
   * Keeps it in {@code audit/} of the data directory.
   *
   * @param onFailure called whenever lines cannot be written, or not in time
   */
  public AuditLog(
      String node, Path dataDirectory, long maxBytes, InstantSource clock, Runnable onFailure)
      throws IOException {
    this.clock = clock;
    Path directory = dataDirectory.resolve("audit");
    long bytes = Math.min(maxBytes, dataDirectory.toFile().getTotalSpace() / 10);
    long changeBytes = bytes - bytes / 8;
    changes = new AuditFiles(directory, "changes", changeBytes);
    access = new AuditFiles(directory, "access", bytes / 8);
    writer = new AuditWriter(directory, changes, access, loop::wake, onFailure);
    events = new EventRecorder(node, clock, writer);
    recorder =
        new ChangeRecorder(
            events,
            writer,
            clock,
            changeBytes / DAILY_SHARES,
            changes.bytesOf(DailyAllowance.today(clock)));
    loop.start();
  }

  /**
   * Does the work once the log has the attempt, and answers once it has the outcome.
   *
   * @param result what to record of the answer
   */
  public <R> CompletableFuture<R> change(
      Author author,
      Change change,
      Callable<CompletableFuture<R>> work,
      Function<R, String> result) {
    return recorder.change(author, change, work, result);
  }

  /** The caller is empty if it has not authenticated. */
  public void refused(String caller, Source source, ApiException refusal) {
    Outcome outcome =
        refusal.reason() == Reason.REASON_UNAUTHENTICATED
            ? Outcome.SIGN_IN_FAILED
            : Outcome.REFUSED;
    events.addLimited(
        events.event(outcome, caller, source).setDetail(refusal.detail().getMessage()));
  }

  public void signedIn(String caller, Source source) {
    events.addLimited(events.event(Outcome.SIGNED_IN, caller, source));
  }

  public void signedOut(String caller, Source source) {
    events.addLimited(events.event(Outcome.SIGNED_OUT, caller, source));
  }

  /** It includes all that was recorded before the call. */
  public CompletableFuture<ReadAuditLogResponse> read(
      ReadAuditLogRequest request, Executor threads) {
    Callable<CompletableFuture<ReadAuditLogResponse>> page =
        () ->
            completedFuture(
                AuditPages.read(
                    request.getAccess() ? access : changes,
                    Instant.ofEpochMilli(request.getSinceMs()),
                    request.getPageToken()));
    return writer.flushed().thenComposeAsync(durable -> Futures.attempt(page), threads);
  }

  private void flush(boolean closing) throws IOException {
    recorder.addCounts(closing);
    events.addCounts(closing);
    writer.flush(DailyAllowance.today(clock));
  }

  @Override
  public void close() throws IOException {
    loop.close();
    flush(/* closing= */ true);
  }
}
