package dev.lockstep.cli.logging;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.spi.LoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxy;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class JsonLogLineTest {
  @Test
  void anEventIsOneLineWhateverItsTextAndItsTrace() throws IOException {
    String text = "a\"}\n{\"level\":\"INFO\"}\033[2J" + (char) 0x2028;
    var event = new LoggingEvent();
    event.setInstant(Instant.EPOCH);
    event.setLevel(Level.WARN);
    event.setMessage(text);
    event.setThrowableProxy(new ThrowableProxy(new IOException("broken")));

    String line = new JsonLogLine().doLayout(event);

    assertThat(line).matches("[ -~]+\n");
    JsonNode fields = new ObjectMapper().readTree(line);
    assertThat(fields.get("time").asText()).isEqualTo("1970-01-01T00:00:00.000Z");
    assertThat(fields.get("level").asText()).isEqualTo("WARN");
    assertThat(fields.get("message").asText()).isEqualTo(text);
    assertThat(fields.get("exception").asText()).contains("IOException: broken", "\tat ");
  }
}
