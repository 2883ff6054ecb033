package dev.lockstep.cli.logging;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.IThrowableProxy;
import ch.qos.logback.core.filter.Filter;
import ch.qos.logback.core.spi.FilterReply;

/** Drops the stack trace that gRPC logs whenever a consumer leaves with records on their way. */
final class CancelledCallFilter extends Filter<ILoggingEvent> {
  @Override
  public FilterReply decide(ILoggingEvent event) {
    IThrowableProxy cause = event.getThrowableProxy();
    boolean callerLeft =
        cause != null
            && event.getLoggerName().startsWith("io.grpc.")
            && "Stream closed before write could take place".equals(cause.getMessage());
    return callerLeft ? FilterReply.DENY : FilterReply.NEUTRAL;
  }
}
