package dev.lockstep.server.security.audit;

import dev.lockstep.api.v1.AuditEvent;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.audit.AuditLog.Author;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Records each change around its work, within the bytes that a day's changes may take. */
final class ChangeRecorder {
  private final EventRecorder events;
  private final AuditWriter writer;
  private final InstantSource clock;
  private final DailyAllowance allowance;

  /** Apart, so that neither kind of change takes the other's room. */
  private final DailyAllowance routineAllowance;

  private final Repeats routine =
      new Repeats(new Repeats.Limits(Duration.ofHours(1), 10, 2000, 10_000));

  ChangeRecorder(
      EventRecorder events,
      AuditWriter writer,
      InstantSource clock,
      long dailyBytes,
      long usedToday)
      throws IOException {
    this.events = events;
    this.writer = writer;
    this.clock = clock;
    routineAllowance = new DailyAllowance(dailyBytes / 4, usedToday / 4, clock);
    allowance = new DailyAllowance(dailyBytes - dailyBytes / 4, usedToday - usedToday / 4, clock);
    for (AuditEvent event : writer.interrupted()) {
      addChange(
          event.toBuilder().setDetail("The node stopped during the call.").build(), allowance);
    }
  }

  <R> CompletableFuture<R> change(
      Author author,
      Change change,
      Callable<CompletableFuture<R>> work,
      Function<R, String> result) {
    String caller = author.caller();
    if (change.routineOn().isPresent()) {
      return routinely(author, change, work, result);
    } else if (!author.exempt() && !allowance.hasRoomFor(caller)) {
      ApiException refusal = overAllowance(caller);
      events.addLimited(
          events
              .event(Outcome.REFUSED, caller, author.source())
              .setDetail(refusal.detail().getMessage()));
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
            : briefly(attempt, work, events::addAccess);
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
    long reserved = AuditLines.bytesOf(line);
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
                addChange(events.now(event), room);
              } else {
                events.addLimited(event);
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
                events.addLimited(ended(attempt, failure));
              } else {
                unlessFailed.accept(EventRecorder.shortened(ended(attempt, failure).build()));
              }
            });
  }

  private AuditEvent attempt(Author author, Change change) {
    return events.now(
        events
            .event(Outcome.UNKNOWN, author.caller(), author.source().withCall(change.action()))
            .setRequest(change.requestText()));
  }

  private static AuditEvent.Builder ended(AuditEvent attempt, @Nullable Throwable failure) {
    AuditEvent.Builder event = attempt.toBuilder().setOutcome(Outcome.ofChange(failure).toString());
    if (failure == null) {
      return event;
    }
    Throwable cause = Futures.cause(failure);
    return event.setDetail(
        Change.shown(
            (cause instanceof ApiException ? "" : "It got no proper answer: ")
                + cause.getMessage()));
  }

  private static ApiException overAllowance(String caller) {
    return new ApiException(
        Reason.REASON_TOO_LARGE,
        "Caller %s has made as many changes today as this node's audit log has room for. Wait until midnight UTC, or raise audit-size."
            .formatted(UserText.quote(caller)));
  }

  private void addChange(AuditEvent event, DailyAllowance room) {
    room.charge(event.getCaller(), events.addChange(event));
  }

  void addCounts(boolean closing) {
    for (AuditEvent counted :
        closing ? routine.endPeriod() : routine.endPeriodIfDue(clock.instant())) {
      if (routineAllowance.hasRoomFor(counted.getCaller())) {
        addChange(events.now(counted.toBuilder()), routineAllowance);
      } else {
        events.addAccess(counted);
      }
    }
  }
}
