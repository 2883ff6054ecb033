package dev.lockstep.cli.logging;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.logging.LogManager;
import org.slf4j.LoggerFactory;
import org.slf4j.bridge.SLF4JBridgeHandler;

/** A command chooses one of these before it first touches a library that logs. */
public final class Logging {
  private static final List<String> LEVELS = List.of("error", "warn", "info", "debug");

  private Logging() {}

  /** Lockstep logs at the level given. Ratis, gRPC and Netty log warnings and errors. */
  public static void forNode(String level, LogFormat format) {
    SLF4JBridgeHandler.removeHandlersForRootLogger();
    SLF4JBridgeHandler.install();
    var lockstep = (Logger) LoggerFactory.getLogger("dev.lockstep");
    lockstep.setLevel(Level.toLevel(level));
    LogbackSetup.reformat(lockstep.getLoggerContext(), format);
  }

  /** Keeps the end of the log from now on, and returns what reads it. */
  public static Supplier<String> keepRecent() {
    var root = (Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);
    var recent = new RecentLog();
    recent.setContext(root.getLoggerContext());
    recent.addFilter(new RoutineWarningFilter());
    recent.start();
    root.addAppender(recent);
    return recent::text;
  }

  /** A client command reports its own failures, and starts sooner if Logback never loads. */
  public static void silence() {
    System.setProperty("slf4j.provider", "org.slf4j.helpers.NOP_FallbackServiceProvider");
    System.setProperty("slf4j.internal.verbosity", "ERROR");
    LogManager.getLogManager().reset();
  }

  public static String parseLevel(String text) {
    if (!LEVELS.contains(text.toLowerCase(Locale.ROOT))) {
      throw new IllegalArgumentException(
          UserText.quote(text) + " is not a log level. Use " + String.join(", ", LEVELS) + ".");
    }
    return text;
  }
}
