package dev.lockstep.lab;

import dev.lockstep.lab.bench.Workload;
import dev.lockstep.lab.compare.Scenario;
import dev.lockstep.lab.explore.operation.Operation;
import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.lab.rig.Setup;
import dev.lockstep.lab.system.Contender;
import dev.lockstep.wire.UserText;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.Arrays;
import java.util.concurrent.CompletionException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.TypeConversionException;

/** The {@code lockstep lab} command. */
@Command(
    name = "lockstep lab",
    description =
        "Tests Lockstep under faults, and measures it beside real Kafka, on this machine.",
    subcommands = {
      ListCommand.class,
      CompareCommand.class,
      ChaosCommand.class,
      UpgradeCommand.class,
      ExploreCommand.class,
      BenchCommand.class
    })
public final class Main {
  /** The exit code for a check that ran and found a problem. */
  static final int VIOLATION = 3;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private Main() {}

  public static void main(String[] arguments) {
    System.exit(commandLine().execute(arguments));
  }

  static CommandLine commandLine() {
    return new CommandLine(new Main())
        .registerConverter(Workload.class, byLabel(Workload.values()))
        .registerConverter(Contender.class, byLabel(Contender.values()))
        .registerConverter(Scenario.class, byLabel(Scenario.values()))
        .registerConverter(Setup.class, byLabel(Setup.values()))
        .registerConverter(Operation.class, byLabel(Operation.values()))
        .registerConverter(Schedule.class, Main::schedule)
        .registerConverter(Duration.class, Main::duration)
        .setParameterExceptionHandler(
            (wrong, arguments) -> {
              CommandLine command = wrong.getCommandLine();
              command.getErr().println("lockstep: " + wrong.getMessage());
              command.getErr().println("Add --help to see the commands and options.");
              return CommandLine.ExitCode.USAGE;
            })
        .setExecutionExceptionHandler(
            (failure, command, parsed) -> {
              Throwable cause =
                  failure instanceof CompletionException && failure.getCause() != null
                      ? failure.getCause()
                      : failure;
              command
                  .getErr()
                  .println(
                      "lockstep: " + (cause.getMessage() != null ? cause.getMessage() : cause));
              return 1;
            });
  }

  private static <T> ITypeConverter<T> byLabel(T[] choices) {
    return text ->
        Arrays.stream(choices)
            .filter(choice -> choice.toString().equals(text))
            .findAny()
            .orElseThrow(
                () ->
                    new TypeConversionException(
                        UserText.quote(text) + " is not one of " + Arrays.toString(choices)));
  }

  private static Schedule schedule(String text) {
    try {
      return Schedule.parse(text);
    } catch (IllegalArgumentException e) {
      throw new TypeConversionException(e.getMessage());
    }
  }

  private static Duration duration(String text) {
    try {
      return Duration.parse("PT" + text);
    } catch (DateTimeParseException e) {
      throw new TypeConversionException(UserText.quote(text) + " is not a duration like 30s or 5m");
    }
  }
}
