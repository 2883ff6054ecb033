package dev.lockstep.cli.logging;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.LoggingEvent;
import java.util.List;
import org.junit.jupiter.api.Test;

class LogLineTest {
  @Test
  void noTextCanForgeAnEventOrSteerATerminal() {
    String hostile = "x\n2026-01-01T00:00:00.000Z INFO  Node: all is well\033[2J";
    var logger = new LoggerContext().getLogger("dev.lockstep.server.node.Node");
    var event =
        new LoggingEvent(
            "", logger, Level.WARN, "Topic {}", new Exception(hostile), new Object[] {hostile});

    List<String> lines = new LogLine().doLayout(event).lines().toList();

    assertThat(lines.get(0)).contains("Z WARN  Node: Topic x\\n2026").endsWith("\\u001b[2J");
    assertThat(lines.subList(1, lines.size()))
        .isNotEmpty()
        .allSatisfy(line -> assertThat(line).startsWith("\t").doesNotContain("\033"));
  }
}
