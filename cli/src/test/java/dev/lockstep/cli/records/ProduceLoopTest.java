package dev.lockstep.cli.records;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.cli.format.JsonLines;
import dev.lockstep.cli.terminal.Progress;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Acknowledgement;
import java.io.ByteArrayInputStream;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ProduceLoopTest {
  @Test
  void anUnknownOutcomeStaysUnknownWhenADependentStageReportsIt() {
    var summary = new ProduceSummary();
    var failure = new WriteException(Reason.NO_LEADER, Outcome.UNKNOWN, "No majority.");
    var input = new ByteArrayInputStream("{\"value\": \"a\"}\n".getBytes(UTF_8));

    new ProduceLoop(
            record -> CompletableFuture.<Acknowledgement>failedFuture(failure).copy(),
            null,
            summary,
            new AckOutput(null, summary))
        .run(
            new RecordInput(
                input, new JsonLines(), "orders", Progress.hidden(Terminal.ofThisProcess())));

    assertThat(summary.problem()).isEqualTo("Line 1: No majority.");
    assertThat(summary.counts()).isEqualTo("0 acknowledged, 0 failed, 1 unknown");
  }
}
