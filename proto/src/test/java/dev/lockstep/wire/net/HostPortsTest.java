package dev.lockstep.wire.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HostPortsTest {
  @ParameterizedTest
  @CsvSource({
    "log1.example.com:1, log1.example.com:1",
    "LOG1.example.com.:1, LOG1.example.com:1",
    "app_log_1:1, app_log_1",
    "log.3rd:1, log.3rd",
    "127.0.0.1:1, 127.0.0.1:1",
    "[::1]:1, [::1]:1",
    "[fe80::1%br-0.7]:1, [fe80::1]:1"
  })
  void anAddressKeepsItsSpellingAndNamesItsServer(String text, String authority) {
    assertThat(HostPorts.parse(text)).hasToString(text);
    assertThat(HostPorts.authorityOf(HostPorts.parse(text))).isEqualTo(authority);
    assertThat(HostPorts.isWildcard(HostPorts.parse(text))).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"a", "a:0", ":1", ".:1", "::1:9401", "[::g]:1", "[::1%]:1", "a%b:1", "a b:1"})
  void anythingElseIsRefused(String text) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> HostPorts.parse(text))
        .withMessageContaining("is not HOST:PORT");
  }

  @ParameterizedTest
  @ValueSource(strings = {"0.0.0.0:1", "0:1", "[::]:1", "[0::0%lo]:1"})
  void everyInterfaceHasSeveralSpellings(String text) {
    assertThat(HostPorts.isWildcard(HostPorts.parse(text))).isTrue();
  }
}
