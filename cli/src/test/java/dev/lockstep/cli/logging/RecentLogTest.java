package dev.lockstep.cli.logging;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.LoggingEvent;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class RecentLogTest {
  private final LoggerContext logs = new LoggerContext();
  private final RecentLog recent = new RecentLog();

  @Test
  void aFloodOfRoutineLinesIsBoundedAndPushesOutNoWarning() {
    log("dev.lockstep.Disk", Level.WARN, "The disk is {}", null, "slow");
    for (int line = 0; line < 2000; line++) {
      log("dev.lockstep.Chatter", Level.INFO, "Line {} " + "x".repeat(1000), null, line);
    }

    assertThat(recent.text())
        .hasSizeLessThan(600 << 10)
        // containsSubsequence takes quadratic time.
        .containsPattern("(?s)no longer kept.*The disk is slow.*Line 1998 .*Line 1999 ")
        .doesNotContain("Line 0 ");
  }

  @Test
  void whatALibraryOrAParserMayHaveQuotedIsLeftOut() {
    var failure =
        new IllegalArgumentException(
            "Cannot parse planted-value", new IOException("No space left on device"));

    log("org.library.Decoder", Level.ERROR, "Bad entry {}", failure, "planted-key");

    assertThat(recent.text())
        .contains(
            "Bad entry {}",
            "IllegalArgumentException",
            "No space left on device",
            "at dev.lockstep.cli.logging.RecentLogTest")
        .doesNotContain("planted");
  }

  private void log(String logger, Level level, String message, Throwable cause, Object argument) {
    recent.append(
        new LoggingEvent(
            "", logs.getLogger(logger), level, message, cause, new Object[] {argument}));
  }
}
