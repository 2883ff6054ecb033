package dev.lockstep.cli.records;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Instant;
import java.time.ZoneOffset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StartPositionTest {
  @Test
  void aBareNumberIsAnOffset() {
    assertThat(parse("2026")).isEqualTo(new StartPosition.Offset(2026));
  }

  @Test
  void eachEndOfTheLogHasTwoNames() {
    assertThat(parse("earliest"))
        .isEqualTo(parse("beginning"))
        .isEqualTo(new StartPosition.Beginning());
    assertThat(parse("latest"))
        .isEqualTo(parse("LATEST"))
        .isEqualTo(parse("end"))
        .isEqualTo(new StartPosition.End());
  }

  @ParameterizedTest
  @CsvSource({
    "2026-01-31T09:00:00Z,      2026-01-31T09:00:00Z",
    "2026-01-31T09:00:00-05:00, 2026-01-31T14:00:00Z",
    "2026-01-31 09:00,          2026-01-31T07:00:00Z",
    "2026-01-31,                2026-01-30T22:00:00Z",
    "15m,                       2026-06-01T11:45:00Z",
    "99999d,                    1970-01-01T00:00:00Z"
  })
  void aTimeIsLocalUnlessItNamesAZone(String text, Instant time) {
    assertThat(parse(text)).isEqualTo(new StartPosition.Time(time));
  }

  @ParameterizedTest
  @ValueSource(strings = {"-1", "start", "01/02/2026", "2026-02-30", "99999999999999999999"})
  void anythingElseIsRefusedWithTheChoices(String text) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> parse(text))
        .withMessageContainingAll(text, "earliest or beginning, latest or end, an offset");
  }

  private static StartPosition parse(String text) {
    return StartPosition.parse(text, Instant.parse("2026-06-01T12:00:00Z"), ZoneOffset.ofHours(2));
  }
}
