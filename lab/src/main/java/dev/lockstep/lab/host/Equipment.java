package dev.lockstep.lab.host;

import com.google.common.base.Ascii;
import java.util.Optional;

/** What a {@link Rack} needs for faults beyond signals, and not every machine has. */
public enum Equipment {
  DISKS("Power cuts need root, loop devices, e2fsprogs and xfsprogs", Volume::probe),
  NETWORK("Network partitions need root and iproute2", workspace -> Subnet.probe()),
  CLOCKS("Clock skew needs libfaketime", WallClock::probe);

  private final String need;

  @SuppressWarnings("ImmutableEnumChecker") // It has no state.
  private final java.util.function.Consumer<Workspace> probe;

  Equipment(String need, java.util.function.Consumer<Workspace> probe) {
    this.need = need;
    this.probe = probe;
  }

  /** Tries it out, and says why it cannot be had. */
  public Optional<String> obstacle(Workspace workspace) {
    try {
      probe.accept(workspace);
      return Optional.empty();
    } catch (LabException e) {
      workspace.checkOpen();
      return Optional.of(
          need
              + " ("
              + Ascii.truncate(
                  String.valueOf(e.getMessage())
                      .replace(workspace.root().toString(), "")
                      .lines()
                      .findFirst()
                      .orElse(""),
                  90,
                  "...")
              + ").");
    }
  }
}
