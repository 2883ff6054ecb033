package dev.lockstep.cli;

import dev.lockstep.cli.admin.AccessCommand;
import dev.lockstep.cli.admin.AuditCommand;
import dev.lockstep.cli.admin.ClusterCommand;
import dev.lockstep.cli.admin.CompactCommand;
import dev.lockstep.cli.admin.ConsumerGroupCommand;
import dev.lockstep.cli.admin.DebugCommand;
import dev.lockstep.cli.admin.PartitionCommand;
import dev.lockstep.cli.admin.TokenCommand;
import dev.lockstep.cli.admin.TopicCommand;
import dev.lockstep.cli.admin.TransactionCommand;
import dev.lockstep.cli.admin.VerifyCommand;
import dev.lockstep.cli.backup.BackupCommand;
import dev.lockstep.cli.backup.RestoreCommand;
import dev.lockstep.cli.dev.DevCommand;
import dev.lockstep.cli.node.ServerCommand;
import dev.lockstep.cli.options.CommandGroup;
import dev.lockstep.cli.records.ConsumeCommand;
import dev.lockstep.cli.records.GetCommand;
import dev.lockstep.cli.records.ProduceCommand;
import dev.lockstep.cli.terminal.Terminal;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The root of the command tree. */
@Command(
    name = "lockstep",
    description = "A replicated, partitioned log.",
    versionProvider = LockstepCommand.Version.class,
    footerHeading =
        "%nIn a checkout, bin/lockstep also has `lab`: comparisons with Kafka, and fault tests.%n%nExamples:%n",
    footer = {
      "  lockstep dev",
      "  lockstep topic create orders --partitions 6",
      "  echo hello | lockstep produce orders",
      "  lockstep consume orders --until end",
      "%nExit codes: 0 done, 1 failed or refused, 2 wrong usage, 3 a check found a fault."
    })
final class LockstepCommand extends CommandGroup implements Terminal.Provider {
  static final List<Class<?>> SUBCOMMANDS =
      List.of(
          DevCommand.class,
          ServerCommand.class,
          TopicCommand.class,
          ProduceCommand.class,
          ConsumeCommand.class,
          GetCommand.class,
          ConsumerGroupCommand.class,
          TransactionCommand.class,
          CompactCommand.class,
          VerifyCommand.class,
          BackupCommand.class,
          RestoreCommand.class,
          PartitionCommand.class,
          ClusterCommand.class,
          AccessCommand.class,
          TokenCommand.class,
          AuditCommand.class,
          DebugCommand.class,
          CompletionCommand.class);

  private final Terminal terminal;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  @Option(
      names = {"-V", "--version"},
      versionHelp = true,
      description = "Show the version.")
  boolean version;

  LockstepCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Terminal terminal() {
    return terminal;
  }

  /** Reads the version that the build wrote into the jar's manifest. */
  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"lockstep " + Version.class.getPackage().getImplementationVersion()};
    }
  }
}
