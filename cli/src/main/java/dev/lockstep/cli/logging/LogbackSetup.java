package dev.lockstep.cli.logging;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import ch.qos.logback.core.spi.ContextAwareBase;

/**
 * Sends the log to stderr, with libraries limited to warnings. Logback finds this as a service,
 * which spares it parsing XML at every start.
 */
public final class LogbackSetup extends ContextAwareBase implements Configurator {
  private static final String ENCODER = "lockstep.encoder";

  @Override
  public ExecutionStatus configure(LoggerContext logs) {
    if (System.getProperty("logback.configurationFile") != null) {
      return ExecutionStatus.INVOKE_NEXT_IF_ANY;
    }
    var encoder = new LayoutWrappingEncoder<ILoggingEvent>();
    encoder.setContext(logs);
    encoder.setCharset(UTF_8);
    encoder.setLayout(new LogLine());
    encoder.start();
    logs.putObject(ENCODER, encoder);

    var stderr = new ConsoleAppender<ILoggingEvent>();
    stderr.setContext(logs);
    stderr.setTarget("System.err");
    stderr.setEncoder(encoder);
    stderr.addFilter(new RoutineWarningFilter());
    stderr.start();

    Logger root = logs.getLogger(Logger.ROOT_LOGGER_NAME);
    root.setLevel(Level.WARN);
    root.addAppender(stderr);
    return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
  }

  /** Does nothing if the operator's own file has configured Logback. */
  @SuppressWarnings("unchecked") // Only configure() stores anything under that key.
  static void reformat(LoggerContext logs, LogFormat format) {
    var encoder = (LayoutWrappingEncoder<ILoggingEvent>) logs.getObject(ENCODER);
    if (encoder != null) {
      encoder.setLayout(format.layout());
    }
  }
}
