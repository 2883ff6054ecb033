package dev.lockstep.cli.options;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class UnitsTest {
  @ParameterizedTest
  @CsvSource({"0,0B", "1023,1023B", "1536,1.5KiB", "1048576,1.0MiB", "2251799813685248,2048.0TiB"})
  void aSizeIsShownInAFormThatCanBeTypedBack(long bytes, String shown) {
    assertThat(Units.showBytes(bytes)).isEqualTo(shown);
    assertThat(Units.bytes(shown)).isEqualTo(bytes);
  }

  @ParameterizedTest
  @CsvSource({"250ms, 250", "30s, 30000", "1.5m, 90000", "2h, 7200000", "7d, 604800000"})
  void durationsTakeUnits(String text, long millis) {
    assertThat(Units.duration(text)).hasMillis(millis);
  }

  @ParameterizedTest
  @CsvSource({"4096, 4096", "64MiB, 67108864", "64 mib, 67108864", "2kB, 2000", "0.5KiB, 512"})
  void sizesTakeUnits(String text, long bytes) {
    assertThat(Units.bytes(text)).isEqualTo(bytes);
  }

  @ParameterizedTest
  @ValueSource(strings = {"30", "-1s", "1M", "soon", "1,5s", "9999999999999999d"})
  void aDoubtfulDurationIsRefused(String text) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Units.duration(text))
        .withMessageContaining(text);
  }

  @ParameterizedTest
  @ValueSource(strings = {"64m", "-1", "MiB", "99999999TiB"})
  void aDoubtfulSizeIsRefused(String text) {
    assertThatIllegalArgumentException().isThrownBy(() -> Units.bytes(text));
  }
}
