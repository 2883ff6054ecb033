package dev.lockstep.cli.logging;

import static java.util.stream.Collectors.joining;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.IThrowableProxy;
import ch.qos.logback.classic.spi.StackTraceElementProxy;
import ch.qos.logback.core.AppenderBase;
import com.google.common.base.Ascii;
import dev.lockstep.cli.terminal.ControlCharacters;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Queue;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Keeps the end of the log for a debug bundle. Lockstep's own messages never quote a record. What a
 * library was given to log, and the message of a parser's exception, might, and so are left out.
 */
final class RecentLog extends AppenderBase<ILoggingEvent> {
  private static final int MAX_CHARS_PER_RING = 512 << 10;
  private static final int MAX_EVENT_CHARS = 16 << 10;

  /** Exceptions whose messages are Lockstep's, the system's or the JVM's. */
  private static final Pattern SAFE_EXCEPTION =
      Pattern.compile(
          "(dev\\.lockstep|java\\.(io|net|nio)|javax\\.net|org\\.rocksdb)\\..*"
              + "|java\\.lang\\.(\\w+Error|NullPointerException|\\w*IndexOutOfBoundsException)");

  /** Apart, so that routine lines cannot push out the warning that explains a fault. */
  private final Ring warnings = new Ring();

  private final Ring others = new Ring();
  private long events;

  private record Entry(long number, String text) {}

  private static final class Ring {
    final Queue<Entry> entries = new ArrayDeque<>();
    int chars;

    void add(Entry entry) {
      entries.add(entry);
      chars += entry.text().length();
      while (chars > MAX_CHARS_PER_RING) {
        chars -= entries.remove().text().length();
      }
    }
  }

  @Override
  protected synchronized void append(ILoggingEvent event) {
    Ring ring = event.getLevel().isGreaterOrEqual(Level.WARN) ? warnings : others;
    ring.add(new Entry(events++, Ascii.truncate(textOf(event), MAX_EVENT_CHARS, "...\n")));
  }

  /** Oldest first. */
  synchronized String text() {
    long dropped = events - warnings.entries.size() - others.entries.size();
    return Stream.concat(warnings.entries.stream(), others.entries.stream())
        .sorted(Comparator.comparingLong(Entry::number))
        .map(Entry::text)
        .collect(joining("", dropped == 0 ? "" : dropped + " events are no longer kept.\n", ""));
  }

  private static String textOf(ILoggingEvent event) {
    boolean own = event.getLoggerName().startsWith("dev.lockstep.");
    var text =
        new StringBuilder(
            LogLine.headline(event, own ? event.getFormattedMessage() : event.getMessage()));
    for (IThrowableProxy cause = event.getThrowableProxy();
        cause != null;
        cause = cause.getCause()) {
      String message =
          SAFE_EXCEPTION.matcher(cause.getClassName()).matches()
              ? cause.getMessage()
              : "(message left out)";
      text.append('\t')
          .append(ControlCharacters.escape(cause.getClassName() + ": " + message))
          .append('\n');
      StackTraceElementProxy[] frames = cause.getStackTraceElementProxyArray();
      for (int depth = 0; depth < frames.length - cause.getCommonFrames(); depth++) {
        text.append("\t\t").append(frames[depth]).append('\n');
      }
    }
    return text.toString();
  }
}
