package dev.lockstep.cli.logging;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.IThrowableProxy;
import ch.qos.logback.core.filter.Filter;
import ch.qos.logback.core.spi.FilterReply;

/** Drops libraries' warnings of a consumer that leaves, and of a call from a deposed leader. */
final class RoutineWarningFilter extends Filter<ILoggingEvent> {
  @Override
  public FilterReply decide(ILoggingEvent event) {
    IThrowableProxy cause = event.getThrowableProxy();
    boolean callerLeft =
        cause != null
            && event.getLoggerName().startsWith("io.grpc.")
            && "Stream closed before write could take place".equals(cause.getMessage());
    boolean deposed =
        event.getLoggerName().startsWith("org.apache.ratis.")
            && String.valueOf(event.getMessage()).contains("since peerTerm = {} < currentTerm");
    return callerLeft || deposed ? FilterReply.DENY : FilterReply.NEUTRAL;
  }
}
