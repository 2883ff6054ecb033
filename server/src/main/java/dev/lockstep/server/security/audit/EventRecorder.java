package dev.lockstep.server.security.audit;

import com.google.common.base.Ascii;
import dev.lockstep.api.v1.AuditEvent;
import java.time.Duration;
import java.time.InstantSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes the lines of both logs, and gives each to the node's own log too. */
final class EventRecorder {
  /** Operators filter on this name. */
  private static final Logger LOG = LoggerFactory.getLogger(AuditLog.class);

  /** Of a text in a line that anyone can cause, or that is kept in memory. */
  private static final int SHORT_CHARS = 512;

  private final String node;
  private final InstantSource clock;
  private final AuditWriter writer;
  private final Repeats repeats =
      new Repeats(new Repeats.Limits(Duration.ofMinutes(1), 3, 300, 3000));

  EventRecorder(String node, InstantSource clock, AuditWriter writer) {
    this.node = node;
    this.clock = clock;
    this.writer = writer;
  }

  AuditEvent.Builder event(Outcome outcome, String caller, Source source) {
    return AuditEvent.newBuilder()
        .setNode(node)
        .setOutcome(outcome.toString())
        .setCaller(caller)
        .setSource(source.address())
        .setProtocol(source.protocol().toString())
        .setAction(source.call());
  }

  AuditEvent now(AuditEvent.Builder event) {
    return event.setTime(AuditLines.TIME.format(clock.instant())).build();
  }

  /** Returns the bytes that it takes. */
  int addChange(AuditEvent event) {
    String line = logged(event);
    writer.addChange(line);
    return AuditLines.bytesOf(line);
  }

  static AuditEvent shortened(AuditEvent event) {
    return event.toBuilder()
        .setRequest(Ascii.truncate(event.getRequest(), SHORT_CHARS, "..."))
        .setDetail(Ascii.truncate(event.getDetail(), SHORT_CHARS, "..."))
        .build();
  }

  void addAccess(AuditEvent event) {
    writer.addAccess(logged(now(event.toBuilder())));
  }

  /** Beyond the first few alike, it is only counted. */
  void addLimited(AuditEvent.Builder whole) {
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
    if (repeats.admit(kind)) {
      addAccess(event);
    } else {
      repeats.count(kind, event);
    }
  }

  private static String logged(AuditEvent event) {
    String line = AuditLines.of(event);
    LOG.info("{}", line);
    return line;
  }

  void addCounts(boolean closing) {
    (closing ? repeats.endPeriod() : repeats.endPeriodIfDue(clock.instant()))
        .forEach(this::addAccess);
  }
}
