package dev.lockstep.cli.backup;

import dev.lockstep.cli.options.ClientCommand;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.backup.Backups;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.client.errors.BadBackupException;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Checks a backup, and unless told to stop there, makes its topics in a cluster. */
@Command(
    name = "restore",
    description = {
      "Check a backup, then create its topics and fill them.",
      "It never writes into a topic that has other records. If it is interrupted, run it again."
    },
    footer = {
      "  lockstep restore monday.backup --check",
      "  lockstep restore monday.backup --servers new1:9401",
      "  lockstep restore monday.backup --topic orders --rename orders=old-orders"
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public final class RestoreCommand extends ClientCommand implements Callable<Integer> {
  private static final int FAULT_FOUND = 3;
  private static final String RUN_AGAIN = "Run the same command again to finish the restore.";

  @Parameters(paramLabel = "FILE", description = "What `lockstep backup` wrote.")
  private Path file;

  @Option(
      names = "--check",
      description = "Only check the file, with no cluster. Exits with 3 if it is bad.")
  private boolean checkOnly;

  @Option(
      names = "--topic",
      paramLabel = "NAME",
      description = "A topic of the backup to restore. May be repeated. Default: all.")
  private Set<String> topics = new LinkedHashSet<>();

  @Option(
      names = "--rename",
      paramLabel = "OLD=NEW",
      description = "Restore a topic under another name. May be repeated.")
  private List<String> renamings = new ArrayList<>();

  @Option(
      names = "--replicas",
      paramLabel = "N",
      description = "The replication factor. Default: that of the topic in the backup.")
  private @Nullable Integer replicas;

  @Override
  public Integer call() {
    RestoreOptions options = options();
    UsageException.check(
        !checkOnly || options.equals(RestoreOptions.everything()),
        "--check reads the whole file, and takes no --topic, --rename or --replicas.");
    try {
      return checkOnly ? check() : restore(options);
    } catch (IOException e) {
      throw CommandFailure.cannot("read", file, e);
    }
  }

  private RestoreOptions options() {
    var newNames = new HashMap<String, String>();
    for (String renaming : renamings) {
      int equals = renaming.indexOf('=');
      UsageException.check(
          equals > 0 && equals < renaming.length() - 1,
          "--rename takes OLD=NEW, but got " + UserText.quote(renaming) + ".");
      String old = renaming.substring(0, equals);
      UsageException.check(
          newNames.put(old, renaming.substring(equals + 1)) == null,
          "--rename names " + UserText.quote(old) + " twice.");
    }
    RestoreOptions options = RestoreOptions.everything().withTopics(topics).withNewNames(newNames);
    return replicas == null ? options : options.withReplicas(replicas);
  }

  private int check() throws IOException {
    try {
      StoppableWork.perform(
              terminal(),
              progress -> Backups.check(file, progress),
              "Stopped before the check was finished.")
          .ifPresent(
              contents ->
                  BackupReports.print(terminal(), json, "Found no fault in", file, contents));
      return ExitCode.OK;
    } catch (BadBackupException bad) {
      if (json.isSet()) {

        terminal()
            .print(
                new JsonObject()
                    .with("file", file.toString())
                    .with("fault", bad.fault())
                    .with("detail", bad.getMessage())
                    .toString());
      }
      terminal().error(bad.getMessage());
      return FAULT_FOUND;
    }
  }

  private int restore(RestoreOptions options) throws IOException {
    try (Lockstep lockstep = connect()) {
      StoppableWork.perform(
              terminal(),
              progress -> lockstep.backups().restore(file, options, progress),
              "Stopped. " + RUN_AGAIN)
          .ifPresent(
              contents -> BackupReports.print(terminal(), json, "Restored from", file, contents));
      return ExitCode.OK;
    } catch (LockstepException e) {
      throw e.isRetriable() ? new CommandFailure(e.getMessage() + " " + RUN_AGAIN) : e;
    }
  }
}
