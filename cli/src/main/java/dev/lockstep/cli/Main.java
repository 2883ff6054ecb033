package dev.lockstep.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.cli.node.ServerCommand;
import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.records.StartPosition;
import dev.lockstep.cli.terminal.Terminal;
import java.io.PrintWriter;
import java.security.Security;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** The entry point that bin/lockstep runs. */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    // Picocli would otherwise load java.sql and more, for converters that no option needs.
    System.setProperty("picocli.converters.excludes", "java\\.(sql|time)\\..*");
    // The JVM reads these once, at its first look-up, which checking a setting may bring about.
    Security.setProperty("networkaddress.cache.ttl", "1");
    Security.setProperty("networkaddress.cache.negative.ttl", "1");
    // Reading the annotations of all other commands would take a tenth of a node's start.
    boolean node = arguments.length > 0 && arguments[0].equals("server");
    List<Class<?>> commands = node ? List.of(ServerCommand.class) : LockstepCommand.SUBCOMMANDS;
    System.exit(commandLine(Terminal.ofThisProcess(), commands).execute(arguments));
  }

  static CommandLine commandLine() {
    return commandLine(Terminal.ofThisProcess());
  }

  /** The whole command, on streams and an environment that need not be those of the process. */
  public static CommandLine commandLine(Terminal terminal) {
    return commandLine(terminal, LockstepCommand.SUBCOMMANDS);
  }

  private static CommandLine commandLine(Terminal terminal, List<Class<?>> subcommands) {
    var exit = new ExitHandler(terminal);
    var root = new CommandLine(new LockstepCommand(terminal));
    subcommands.forEach(type -> root.addSubcommand(new CommandLine(type)));
    return root.setOut(new PrintWriter(terminal.stdout(), true, UTF_8))
        .setErr(new PrintWriter(terminal.stderr(), true, UTF_8))
        .registerConverter(Long.class, converter(Units::wholeNumber))
        .registerConverter(long.class, converter(Units::wholeNumber))
        .registerConverter(Duration.class, converter(Units::duration))
        .registerConverter(StartPosition.class, converter(StartPosition::parse))
        .setCaseInsensitiveEnumValuesAllowed(true)
        // A separator or a file name may begin with @.
        .setExpandAtFiles(false)
        .setUsageHelpLongOptionsMaxWidth(26)
        .setParameterExceptionHandler(exit::reportWrongUsage)
        .setExecutionExceptionHandler(exit::report);
  }

  private static <T> ITypeConverter<T> converter(Function<String, T> parser) {
    return text -> {
      try {
        return parser.apply(text);
      } catch (IllegalArgumentException e) {
        throw new TypeConversionException(e.getMessage());
      }
    };
  }
}
