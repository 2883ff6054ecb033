package dev.lockstep.cli.terminal;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ShellWordsTest {
  @Test
  void aShellExpandsNothingInAName() {
    assertThat(ShellWords.quote("billing-2")).isEqualTo("billing-2");
    assertThat(ShellWords.quote("Jo's $HOME")).isEqualTo("'Jo'\\''s $HOME'");
  }

  @Test
  void whatCouldSteerATerminalIsEscaped() {
    assertThat(ShellWords.quote("Jo's" + (char) 0x202e)).isEqualTo("$'Jo\\'s\\u202e'");
  }
}
