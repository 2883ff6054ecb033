package dev.lockstep.server.security.audit;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Ascii;
import com.google.common.base.Utf8;
import dev.lockstep.api.v1.AuditEvent;
import dev.lockstep.api.v1.ReadAuditLogRequest;
import dev.lockstep.api.v1.ReadAuditLogResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node's audit log. Changes have files of their own, which refusals cannot reach, and a caller
 * that would fill those is refused further changes instead. Every line goes to the node's log too.
 */
public final class AuditLog implements AutoCloseable {
  /** Of fixed width, so that times compare as text. */
  static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS'Z'").withZone(ZoneOffset.UTC);

  private static final Logger LOG = LoggerFactory.getLogger(AuditLog.class);

  /** Changes are kept for 30 days. The rest is for today, and for the file that is being begun. */
  private static final int DAILY_SHARES = 34;

  /**
   * Who makes a change.
   *
   * @param exempt whether it is never refused for the size of the log
   * @param threads on which its change is begun and answered
   */
  public record Author(String caller, Source source, boolean exempt, Executor threads) {}

  private final String node;
  private final InstantSource clock;
  private final AuditFiles changes;
  private final AuditFiles access;
  private final AuditWriter writer;
  private final DailyAllowance allowance;
  private final Repeats routine =
      new Repeats(new Repeats.Limits(Duration.ofHours(1), 10, 2000, 10_000));
  private final Repeats refusals =
      new Repeats(new Repeats.Limits(Duration.ofMinutes(1), 3, 300, 3000));
  private final PeriodicTask loop =
      new PeriodicTask("audit-log", Duration.ofSeconds(1), this::step);

  /**
   * Keeps it in {@code audit/} of the data directory.
   *
   * @param onFailure called whenever lines cannot be written
   */
  public AuditLog(
      String node, Path dataDirectory, long maxBytes, InstantSource clock, Runnable onFailure)
      throws IOException {
    this.node = node;
    this.clock = clock;
    Path directory = dataDirectory.resolve("audit");
    long bytes = Math.min(maxBytes, dataDirectory.toFile().getTotalSpace() / 10);
    long changeBytes = bytes - bytes / 8;
    changes = new AuditFiles(directory, "changes", changeBytes);
    access = new AuditFiles(directory, "access", bytes / 8);
    writer = new AuditWriter(directory, changes, access, loop::wake, onFailure);
    allowance =
        new DailyAllowance(
            changeBytes / DAILY_SHARES, changes.bytesOf(DailyAllowance.today(clock)), clock);
    for (AuditEvent event : writer.interrupted()) {
      addChange(event.toBuilder().setDetail("The node stopped during the call.").build());
    }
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
    String caller = author.caller();
    if (change.routineOn().isPresent()) {
      var kind =
          new Repeats.Kind(
              caller, author.source().address(), change.action() + " " + change.routineOn().get());
      if (!allowance.hasSpareRoomFor(caller) || !routine.admit(kind)) {
        return counted(kind, author, change, work);
      }
    } else if (!author.exempt() && !allowance.hasRoomFor(caller)) {
      ApiException refusal = overAllowance(caller);
      refused(caller, author.source(), refusal);
      throw refusal;
    }
    AuditEvent attempt = attempt(author, change);
    String line = AuditLines.of(attempt);
    long reserved = Utf8.encodedLength(line);
    var key = new Object();
    allowance.charge(caller, reserved);
    writer.addPending(key, line);
    return writer
        .flushed()
        .thenComposeAsync(durable -> Futures.attempt(work), author.threads())
        .handle(
            (value, failure) -> {
              boolean kept =
                  failure == null
                      ? succeeded(attempt, result.apply(value))
                      : failed(attempt, Futures.cause(failure));
              allowance.charge(caller, -reserved);
              writer.removePending(key);
              CompletableFuture<R> answer =
                  failure == null
                      ? completedFuture(value)
                      : CompletableFuture.failedFuture(failure);
              return kept
                  ? writer.flushed().thenComposeAsync(durable -> answer, author.threads())
                  : answer;
            })
        .thenCompose(Function.identity());
  }

  private <R> CompletableFuture<R> counted(
      Repeats.Kind kind, Author author, Change change, Callable<CompletableFuture<R>> work) {
    return Futures.attempt(work)
        .whenComplete(
            (value, failure) -> {
              Outcome outcome =
                  failure == null
                      ? Outcome.CHANGED
                      : Outcome.ofFailedChange(Futures.cause(failure));
              if (outcome != Outcome.FAILED) {
                routine.count(
                    kind,
                    attempt(author, change).toBuilder().setOutcome(outcome.toString()).build());
              }
            });
  }

  private AuditEvent attempt(Author author, Change change) {
    return event(Outcome.UNKNOWN, author.caller(), author.source().withCall(change.action()))
        .setTime(TIME.format(clock.instant()))
        .setRequest(change.requestText())
        .build();
  }

  private boolean succeeded(AuditEvent attempt, String result) {
    addChange(
        now(
            attempt.toBuilder()
                .setOutcome(Outcome.CHANGED.toString())
                .setDetail(Change.shown(result))));
    return true;
  }

  /** Returns whether it is kept among the changes. */
  private boolean failed(AuditEvent attempt, Throwable cause) {
    Outcome outcome = Outcome.ofFailedChange(cause);
    AuditEvent.Builder event = attempt.toBuilder().setOutcome(outcome.toString());
    event.setDetail(
        Change.shown(
            cause instanceof ApiException ? String.valueOf(cause.getMessage()) : cause.toString()));
    if (outcome == Outcome.FAILED) {
      addLimited(event);
      return false;
    }
    addChange(now(event));
    return true;
  }

  private static ApiException overAllowance(String caller) {
    return new ApiException(
        Reason.REASON_TOO_LARGE,
        "Caller %s has made as many changes today as this node's audit log has room for. Wait until midnight UTC, or raise audit-size."
            .formatted(UserText.quote(caller)));
  }

  /** The caller is empty if it has not authenticated. */
  public void refused(String caller, Source source, ApiException refusal) {
    Outcome outcome =
        refusal.reason() == Reason.REASON_UNAUTHENTICATED
            ? Outcome.SIGN_IN_FAILED
            : Outcome.REFUSED;
    addLimited(event(outcome, caller, source).setDetail(refusal.detail().getMessage()));
  }

  public void signedIn(String caller, Source source) {
    addLimited(event(Outcome.SIGNED_IN, caller, source));
  }

  public void signedOut(String caller, Source source) {
    addLimited(event(Outcome.SIGNED_OUT, caller, source));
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

  private AuditEvent.Builder event(Outcome outcome, String caller, Source source) {
    return AuditEvent.newBuilder()
        .setNode(node)
        .setOutcome(outcome.toString())
        .setCaller(caller)
        .setSource(source.address())
        .setProtocol(source.protocol().toString())
        .setAction(source.call());
  }

  private AuditEvent now(AuditEvent.Builder event) {
    return event.setTime(TIME.format(clock.instant())).build();
  }

  private void addChange(AuditEvent event) {
    String line = logged(event);
    allowance.charge(event.getCaller(), Utf8.encodedLength(line) + 1L);
    writer.addChange(line);
  }

  private void addLimited(AuditEvent.Builder event) {
    // Short, since anyone can cause these.
    event
        .setRequest(Ascii.truncate(event.getRequest(), 512, "..."))
        .setDetail(Ascii.truncate(event.getDetail(), 512, "..."));
    var kind =
        new Repeats.Kind(
            event.getCaller(),
            event.getSource(),
            String.join(
                " ",
                event.getProtocol(),
                event.getAction(),
                event.getOutcome(),
                event.getDetail()));
    if (refusals.admit(kind)) {
      writer.addAccess(logged(now(event)));
    } else {
      refusals.count(kind, event.build());
    }
  }

  private static String logged(AuditEvent event) {
    String line = AuditLines.of(event);
    LOG.info("{}", line);
    return line;
  }

  private void step() throws IOException {
    Instant now = clock.instant();
    flush(routine.endPeriodIfDue(now), refusals.endPeriodIfDue(now));
  }

  private void flush(List<AuditEvent> countedChanges, List<AuditEvent> countedRefusals)
      throws IOException {
    for (AuditEvent counted : countedChanges) {
      AuditEvent event = now(counted.toBuilder());
      if (allowance.hasSpareRoomFor(event.getCaller())) {
        addChange(event);
      } else {
        writer.addAccess(logged(event));
      }
    }
    countedRefusals.forEach(counted -> writer.addAccess(logged(now(counted.toBuilder()))));
    writer.flush(DailyAllowance.today(clock));
  }

  @Override
  public void close() throws IOException {
    loop.close();
    flush(routine.endPeriod(), refusals.endPeriod());
  }
}
