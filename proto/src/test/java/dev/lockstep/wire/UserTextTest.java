package dev.lockstep.wire;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class UserTextTest {
  @Test
  void ordinaryTextInAnyScriptIsOnlyQuoted() {
    assertThat(UserText.quote("größe 注文 📦")).isEqualTo("\"größe 注文 📦\"");
    assertThat(UserText.quote("")).isEqualTo("\"\"");
  }

  @Test
  void aTokenShowsOnlyItsId() {
    assertThat(UserText.quote("Bearer lst_0123456789abcdef_" + "5e".repeat(32) + " "))
        .isEqualTo("\"Bearer lst_0123456789abcdef_*** \"");
  }

  @Test
  void textCannotCloseItsQuotes() {
    assertThat(UserText.quote("a\"b\\")).isEqualTo("\"a\\\"b\\\\\"");
  }

  @Test
  void lineBreaksEscapesAndDirectionMarksAreSpelledOut() {
    for (int codePoint : new int[] {0, '\n', '\r', 0x1b, 0x9b, 0x2028, 0x202e, 0xd800}) {
      assertThat(UserText.quote(Character.toString(codePoint)))
          .isEqualTo("\"\\u%04x\"".formatted(codePoint));
    }
  }

  @Test
  void longTextIsCutBetweenCharacters() {
    assertThat(UserText.quote("x".repeat(256))).doesNotContain("...");
    assertThat(UserText.quote("x" + "📦".repeat(10_000))).hasSizeLessThan(270).endsWith("📦...\"");
    assertThat(UserText.quote("\n".repeat(10_000))).hasSizeLessThan(270);
  }
}
