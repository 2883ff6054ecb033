package dev.lockstep.cli.backup;

import dev.lockstep.cli.options.ClientCommand;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.client.Lockstep;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Copies topics of a running cluster into one new file. */
@Command(
    name = "backup",
    description = {
      "Copy topics to a new file, with their offsets and settings.",
      "It is one consistent cut of a cluster in use. The file appears only once it is whole."
    },
    footer = {
      "  lockstep backup monday.backup",
      "  lockstep backup shop.backup --topic orders --topic prices"
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public final class BackupCommand extends ClientCommand implements Callable<Integer> {
  @Parameters(paramLabel = "FILE", description = "It must not exist.")
  private Path file;

  @Option(
      names = "--topic",
      paramLabel = "NAME",
      description = "A topic to copy. May be repeated. Default: every topic.")
  private Set<String> topics = new LinkedHashSet<>();

  @Override
  public Integer call() {
    UsageException.check(
        !file.toString().equals("-"), "A backup cannot go to stdout. Give the name of a file.");
    String name = UserText.quote(file.toString());
    try (Lockstep lockstep = connect()) {
      StoppableWork.perform(
              terminal(),
              progress -> lockstep.backups().write(file, topics, progress),
              "Stopped before the backup was finished.")
          .ifPresent(contents -> BackupReports.print(terminal(), json, "Wrote", file, contents));
      return ExitCode.OK;
    } catch (FileAlreadyExistsException e) {
      throw new CommandFailure(name + " exists. Choose another name, or delete it first.");
    } catch (NoSuchFileException e) {
      throw new CommandFailure("Cannot write " + name + ": there is no such directory.");
    } catch (IOException e) {
      throw CommandFailure.cannot("write", file, e);
    }
  }
}
