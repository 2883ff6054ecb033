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
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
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

  /** Of a text in a line that anyone can cause, or that is kept in memory. */
  private static final int SHORT_CHARS = 512;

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

  /** Apart, so that neither kind of change takes the other's room. */
  private final DailyAllowance routineAllowance;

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
    long share = changeBytes / DAILY_SHARES;
    long used = changes.bytesOf(DailyAllowance.today(clock));
    routineAllowance = new DailyAllowance(share / 4, used / 4, clock);
    allowance = new DailyAllowance(share - share / 4, used - used / 4, clock);
    for (AuditEvent event : writer.interrupted()) {
      addChange(
          event.toBuilder().setDetail("The node stopped during the call.").build(), allowance);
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
      return routinely(author, change, work, result);
    } else if (!author.exempt() && !allowance.hasRoomFor(caller)) {
      ApiException refusal = overAllowance(caller);
      refused(caller, author.source(), refusal);
      throw refusal;
    }
    return durably(author, attempt(author, change), allowance, work, result);
  }

  private <R> CompletableFuture<R> routinely(
      Author author,
      Change change,
      Callable<CompletableFuture<R>> work,
      Function<R, String> result) {
    // With no address, or a caller that has many could take the lines of all others.
    var kind =
        new Repeats.Kind(author.caller(), "", change.action() + " " + change.routineOn().get());
    AuditEvent attempt = attempt(author, change);
    if (!routine.admit(kind)) {
      return briefly(attempt, work, event -> routine.count(kind, event));
    }
    CompletableFuture<R> answer =
        routineAllowance.hasRoomFor(author.caller())
            ? durably(author, attempt, routineAllowance, work, result)
            : briefly(attempt, work, this::addAccess);
    return answer.whenComplete(
        (value, failure) -> {
          if (Outcome.ofChange(failure) == Outcome.FAILED) {
            routine.giveBack(kind);
          }
        });
  }

  private <R> CompletableFuture<R> durably(
      Author author,
      AuditEvent attempt,
      DailyAllowance room,
      Callable<CompletableFuture<R>> work,
      Function<R, String> result) {
    String line = AuditLines.of(attempt);
    long reserved = Utf8.encodedLength(line);
    var key = new Object();
    room.charge(author.caller(), reserved);
    writer.addPending(key, line);
    CompletableFuture<R> answer =
        writer.flushed().thenComposeAsync(durable -> Futures.attempt(work), author.threads());
    return answer
        .handle(
            (value, failure) -> {
              AuditEvent.Builder event = ended(attempt, failure);
              if (failure == null) {
                event.setDetail(Change.shown(result.apply(value)));
              }
              boolean kept = Outcome.ofChange(failure) != Outcome.FAILED;
              if (kept) {
                addChange(now(event), room);
              } else {
                addLimited(event);
              }
              room.charge(author.caller(), -reserved);
              writer.removePending(key);
              return kept;
            })
        .thenCompose(
            kept ->
                kept
                    ? writer.flushed().thenComposeAsync(durable -> answer, author.threads())
                    : answer);
  }

  /** Records only the outcome, and does not wait for the disk. */
  private <R> CompletableFuture<R> briefly(
      AuditEvent attempt, Callable<CompletableFuture<R>> work, Consumer<AuditEvent> unlessFailed) {
    return Futures.attempt(work)
        .whenComplete(
            (value, failure) -> {
              if (Outcome.ofChange(failure) == Outcome.FAILED) {
                addLimited(ended(attempt, failure));
              } else {
                unlessFailed.accept(shortened(ended(attempt, failure).build()));
              }
            });
  }

  private AuditEvent attempt(Author author, Change change) {
    return event(Outcome.UNKNOWN, author.caller(), author.source().withCall(change.action()))
        .setTime(TIME.format(clock.instant()))
        .setRequest(change.requestText())
        .build();
  }

  private static AuditEvent.Builder ended(AuditEvent attempt, @Nullable Throwable failure) {
    AuditEvent.Builder event = attempt.toBuilder().setOutcome(Outcome.ofChange(failure).toString());
    if (failure == null) {
      return event;
    }
    Throwable cause = Futures.cause(failure);
    return event.setDetail(
        Change.shown(
            cause instanceof ApiException ? String.valueOf(cause.getMessage()) : cause.toString()));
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

  private void addChange(AuditEvent event, DailyAllowance room) {
    String line = logged(event);
    room.charge(event.getCaller(), Utf8.encodedLength(line) + 1L);
    writer.addChange(line);
  }

  private static AuditEvent shortened(AuditEvent event) {
    return event.toBuilder()
        .setRequest(Ascii.truncate(event.getRequest(), SHORT_CHARS, "..."))
        .setDetail(Ascii.truncate(event.getDetail(), SHORT_CHARS, "..."))
        .build();
  }

  private void addAccess(AuditEvent event) {
    writer.addAccess(logged(now(event.toBuilder())));
  }

  private void addLimited(AuditEvent.Builder whole) {
    AuditEvent event = shortened(whole.build());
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
      addAccess(event);
    } else {
      refusals.count(kind, event);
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
      if (routineAllowance.hasRoomFor(counted.getCaller())) {
        addChange(now(counted.toBuilder()), routineAllowance);
      } else {
        addAccess(counted);
      }
    }
    countedRefusals.forEach(this::addAccess);
    writer.flush(DailyAllowance.today(clock));
  }

  @Override
  public void close() throws IOException {
    loop.close();
    flush(routine.endPeriod(), refusals.endPeriod());
  }
}
