package dev.lockstep.cli.logging;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.Layout;
import dev.lockstep.wire.UserText;
import java.util.Locale;

/** How a node writes each event of its log. */
public enum LogFormat {
  TEXT,
  JSON;

  public static LogFormat parse(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "text" -> TEXT;
      case "json" -> JSON;
      default ->
          throw new IllegalArgumentException(
              UserText.quote(text) + " is not a log format. Use text or json.");
    };
  }

  Layout<ILoggingEvent> layout() {
    return this == JSON ? new JsonLogLine() : new LogLine();
  }
}
