package dev.lockstep.cli.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.cli.fixture.ProcessCluster;
import dev.lockstep.cli.fixture.Sandbox;
import java.io.IOException;
import java.util.ArrayList;
import org.junit.jupiter.api.Test;

class JsonLogIT {
  @Test
  void everyLineOfARunningNodeIsJson() throws IOException {
    var sandbox = new Sandbox("json-log");
    sandbox.setVariable("LOCKSTEP_LOG_FORMAT", "json");
    try (var cluster = new ProcessCluster(sandbox, 1)) {
      cluster.startAll();
      cluster.node("n1").kill();

      var messages = new ArrayList<String>();
      for (String line : cluster.node("n1").stderr().lines().toList()) {
        messages.add(new ObjectMapper().readTree(line).get("message").asText());
      }

      assertThat(messages).anyMatch(message -> message.startsWith("Node n1 has joined"));
    }
  }
}
