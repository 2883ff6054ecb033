package dev.lockstep.lab;

import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.limits.DocumentedLimit;
import dev.lockstep.lab.limits.LimitRun;
import dev.lockstep.lab.report.LimitsReport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "limits",
    description = {
      "Brings each documented limit to its value, and checks that one more is refused.",
      "It then writes, kills a node, writes, restarts it and reads back. Exits with 3 if a limit does not hold.",
      "All but the timeouts take about an hour on two cores, and start up to 16 nodes."
    },
    footer = {
      "  lockstep lab limits --from /opt/lockstep-0.1.0",
      "  lockstep lab limits --only replicas",
      "  lockstep lab limits --timeouts"
    })
final class LimitsCommand extends LabCommand {
  @Option(
      names = "--only",
      paramLabel = "NAME",
      split = ",",
      description =
          "A limit from `lab list`. Repeat it for several. Default: all but the timeouts.")
  List<DocumentedLimit> only = new ArrayList<>();

  @Option(
      names = "--timeouts",
      description = "Let the longest timeouts run out, which takes 35 minutes.")
  boolean timeouts;

  @Option(
      names = "--from",
      paramLabel = "DIR",
      description =
          "Release 0.1.0, unpacked. Without it, the limits during an upgrade are left out.")
  Optional<Path> from = Optional.empty();

  @Override
  void checkOptions() {
    require(
        earlierLauncher().map(Files::isExecutable).orElse(!only.contains(DocumentedLimit.UPGRADE)),
        "Give --from an unpacked release 0.1.0, which has bin/lockstep.");
  }

  private Optional<Path> earlierLauncher() {
    return from.map(directory -> directory.resolve("bin/lockstep").toAbsolutePath());
  }

  @Override
  int run(Workspace workspace) throws IOException {
    progress("The nodes' logs are in " + logs());
    var chosen = new HashSet<>(only);
    if (timeouts || only.isEmpty()) {
      Arrays.stream(DocumentedLimit.values())
          .filter(limit -> limit.isTimeout() == timeouts)
          .filter(limit -> limit != DocumentedLimit.UPGRADE || from.isPresent())
          .forEach(chosen::add);
    }
    var report =
        new LimitsReport(LimitRun.of(chosen, workspace, earlierLauncher(), this::progress));
    publish(report);
    return report.passed() ? 0 : VIOLATION;
  }
}
