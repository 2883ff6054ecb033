package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.options.CommandGroup;
import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.Admin;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** The subcommands of {@code lockstep debug}. */
@Command(
    name = "debug",
    description = "Gather what it takes to find the cause of a fault.",
    subcommands = DebugCommand.Bundle.class,
    footer = {"  lockstep debug bundle"})
public final class DebugCommand extends CommandGroup {
  @Command(
      name = "bundle",
      description = {
        "Write the cluster's status, and every node's settings, recent log, metrics and threads, to one zip file.",
        "It has no records and no secrets. It has the names of topics, groups, callers and hosts."
      },
      footer = {"  lockstep debug bundle", "  lockstep debug bundle outage.zip --timeout 10s"})
  static final class Bundle extends AdminCommand {
    private static final DateTimeFormatter DEFAULT_NAME =
        DateTimeFormatter.ofPattern("'lockstep-debug-'uuuuMMdd'T'HHmmss'Z.zip'")
            .withZone(ZoneOffset.UTC);

    @Parameters(
        paramLabel = "FILE",
        arity = "0..1",
        description = "A file that does not exist yet. Default: lockstep-debug-TIME.zip.")
    private @Nullable Path file;

    @Override
    Report execute(Admin admin) {
      Path target = file == null ? Path.of(DEFAULT_NAME.format(Instant.now())) : file;
      try (var archive = new BundleArchive(target)) {
        List<BundleContents.Missing> missing =
            new BundleContents(admin, archive, timeout()).gather();
        archive.publish();
        List<JsonObject> parts =
            missing.stream()
                .map(
                    each ->
                        new JsonObject().with("part", each.part()).with("reason", each.reason()))
                .toList();
        missing.forEach(each -> terminal().note("Incomplete: " + each));
        long bytes = Files.size(target);
        return new Report(
            new JsonObject()
                .with("file", target.toString())
                .with("bytes", bytes)
                .with("missing", parts),
            "Wrote %s (%s)."
                .formatted(ControlCharacters.escape(target.toString()), Units.showBytes(bytes)));
      } catch (IOException e) {
        throw CommandFailure.cannot("write", target, e);
      } catch (UncheckedIOException e) {
        throw CommandFailure.cannot("write", target, Objects.requireNonNull(e.getCause()));
      }
    }
  }
}
