package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;

class HelpTest {
  static Stream<String> helpPages() {
    return withSubcommands(Main.commandLine())
        .map(command -> command.getUsageMessage(CommandLine.Help.Ansi.OFF));
  }

  @ParameterizedTest(name = "page {index}")
  @MethodSource("helpPages")
  void everyCommandHasExamplesThatParse(String help) {
    assertThat(help).contains("Examples:");
    List<String> examples =
        help.substring(help.indexOf("Examples:"))
            .lines()
            .filter(line -> line.contains("lockstep "))
            .map(line -> line.replaceFirst(".*?lockstep ([^|)]*).*", "$1"))
            .toList();

    assertThat(examples)
        .isNotEmpty()
        .allSatisfy(
            example ->
                assertThat(Main.commandLine().parseArgs(example.split(" ")).hasSubcommand())
                    .isTrue());
  }

  private static Stream<CommandLine> withSubcommands(CommandLine command) {
    return Stream.concat(
        Stream.of(command),
        command.getSubcommands().values().stream().flatMap(HelpTest::withSubcommands));
  }
}
