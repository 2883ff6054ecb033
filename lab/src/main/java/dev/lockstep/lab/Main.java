package dev.lockstep.lab;

import dev.lockstep.lab.bench.BenchSystem;
import dev.lockstep.lab.bench.Workload;
import dev.lockstep.lab.compare.Scenario;
import dev.lockstep.lab.compare.SystemConfig;
import dev.lockstep.lab.explore.operation.Operation;
import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.lab.limits.DocumentedLimit;
import dev.lockstep.lab.support.Labels;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.wire.UserText;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.Objects;
import java.util.function.Function;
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
      LimitsCommand.class,
      BenchCommand.class
    })
public final class Main {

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

  private static CommandLine commandLine() {
    return new CommandLine(new Main())
        .registerConverter(Workload.class, byLabel(Workload.values()))
        .registerConverter(BenchSystem.class, byLabel(BenchSystem.values()))
        .registerConverter(Scenario.class, byLabel(Scenario.values()))
        .registerConverter(SystemConfig.class, byLabel(SystemConfig.values()))
        .registerConverter(Operation.class, byLabel(Operation.values()))
        .registerConverter(DocumentedLimit.class, byLabel(DocumentedLimit.values()))
        .registerConverter(Schedule.class, parsedBy(Schedule::parse))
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
              Throwable cause = Futures.cause(failure);
              Object message = Objects.requireNonNullElse(cause.getMessage(), cause);
              command.getErr().println("lockstep: " + message);
              return 1;
            });
  }

  private static <T> ITypeConverter<T> byLabel(T[] choices) {
    return text ->
        Labels.find(choices, text)
            .orElseThrow(
                () ->
                    new TypeConversionException(
                        UserText.quote(text)
                            + " is not among the names that `lab list` gives for it"));
  }

  /** Only this exception's message reaches the user as it is. */
  private static <T> ITypeConverter<T> parsedBy(Function<String, T> parser) {
    return text -> {
      try {
        return parser.apply(text);
      } catch (IllegalArgumentException e) {
        throw new TypeConversionException(e.getMessage());
      }
    };
  }

  private static Duration duration(String text) {
    try {
      return Duration.parse("PT" + text);
    } catch (DateTimeParseException e) {
      throw new TypeConversionException(UserText.quote(text) + " is not a duration like 30s or 5m");
    }
  }
}
