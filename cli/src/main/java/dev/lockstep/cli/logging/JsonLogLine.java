package dev.lockstep.cli.logging;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.LayoutBase;
import dev.lockstep.cli.terminal.JsonObject;

/** One JSON object on one line for each event, its stack trace included. */
final class JsonLogLine extends LayoutBase<ILoggingEvent> {
  @Override
  public String doLayout(ILoggingEvent event) {
    JsonObject line =
        new JsonObject()
            .with("time", LogLine.TIME.format(event.getInstant()))
            .with("level", event.getLevel().toString())
            .with("logger", event.getLoggerName())
            .with("thread", event.getThreadName())
            .with("message", event.getFormattedMessage());
    if (event.getThrowableProxy() != null) {
      line.with("exception", ThrowableProxyUtil.asString(event.getThrowableProxy()));
    }
    return line + "\n";
  }
}
