package dev.lockstep.client;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.GrpcErrors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RetriableTest {
  @ParameterizedTest
  @EnumSource(
      mode = EnumSource.Mode.EXCLUDE,
      names = {
        "REASON_UNSPECIFIED",
        "UNRECOGNIZED",
        // Only for Kafka's clients.
        "REASON_REBALANCING",
        "REASON_STALE_GENERATION",
        "REASON_INSTANCE_FENCED",
        "REASON_WRONG_CHECKSUM"
      })
  void theNodeTheClientAndTheManualAgree(Reason reason) throws IOException {
    ErrorDetail detail = new ApiException(reason, "Why.").detail();
    String row =
        "| `%s` | `%s` | %s |"
            .formatted(
                reason.name().replace("REASON_", ""),
                GrpcErrors.toGrpc(new ApiException(detail)).getStatus().getCode(),
                detail.getRetriable() ? "yes" : "no");

    assertThat(ErrorTranslator.of(detail).isRetriable()).isEqualTo(detail.getRetriable());
    assertThat(
            Files.readAllLines(Path.of("../docs/api.md")).stream().anyMatch(l -> l.startsWith(row)))
        .as("docs/api.md has a row %s", row)
        .isTrue();
  }
}
