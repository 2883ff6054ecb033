package dev.lockstep.cli.options;

import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ClientCommandTest {
  @ParameterizedTest
  @CsvSource({
    "LOCKSTEP_SERVER, LOCKSTEP_SERVERS",
    "LOCKSTEP_TLS_CA_FILE, LOCKSTEP_TLS_CA",
    "LOCKSTEP_TOKENFILE, LOCKSTEP_TOKEN_FILE",
    "LOCKSTEP_TOEKN, LOCKSTEP_TOKEN"
  })
  void aMistypedVariableIsRefusedWithoutShowingItsValue(String typed, String meant) {
    assertThatThrownBy(() -> ClientCommand.checkVariables(Map.of(typed, "secret")))
        .isInstanceOf(UsageException.class)
        .hasMessageContainingAll(typed, "Did you mean " + meant + "?")
        .hasMessageNotContaining("secret");
  }

  @ParameterizedTest
  @ValueSource(strings = {"LOCKSTEP_SEEDS", "LOCKSTEP_SERVICE_PORT", "LOCKSTEP_SERVICE_HOST"})
  void theVariablesOfANodeAndOfKubernetesDoNoHarm(String name) {
    assertThatNoException().isThrownBy(() -> ClientCommand.checkVariables(Map.of(name, "1")));
  }
}
