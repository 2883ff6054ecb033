package dev.lockstep.cli.logging;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.LayoutBase;
import dev.lockstep.cli.terminal.ControlCharacters;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;

/** One line for each event, and a stack trace indented below it: no text can pass for an event. */
final class LogLine extends LayoutBase<ILoggingEvent> {
  static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS'Z'").withZone(ZoneOffset.UTC);

  @Override
  public String doLayout(ILoggingEvent event) {
    var text = new StringBuilder(headline(event, event.getFormattedMessage()));
    ThrowableProxyUtil.asString(event.getThrowableProxy())
        .lines()
        .forEach(line -> text.append('\t').append(ControlCharacters.escape(line)).append('\n'));
    return text.toString();
  }

  static String headline(ILoggingEvent event, String message) {
    String logger = event.getLoggerName();
    String line =
        String.format(
            "%s %-5s %s: %s",
            TIME.format(event.getInstant()),
            event.getLevel(),
            logger.substring(logger.lastIndexOf('.') + 1),
            message);
    return ControlCharacters.escape(line) + '\n';
  }
}
